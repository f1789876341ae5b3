"""Plays a history in every order, and gives what all the orders agree on."""

from decimal import Decimal
from itertools import permutations
from random import Random

from ingest.providers import PROVIDERS, encode
from ingest.rules.messages import open_body
from ingest.rules.verification import Verifier
from ingest.testing import play

SECRET = "a-token-of-some-length-0123"
MOST_ORDERS = 12


def summary(payment):
    figures = (payment.amount, payment.fee, payment.returned, payment.net)
    words = [payment.direction, payment.state, *("?" if one is None else f"{one:.2f}" for one in figures)]
    return " ".join([payment.external_id or "-", *words, *filter(None, [payment.dispute]), *payment.flags])


def outcome(provider, *bodies):
    """For each payment: external id, direction, state, amount, fee, returned, net, dispute and flags."""
    orders = list(permutations(bodies))
    results = set()
    for order in [orders[0], orders[-1], *Random(0).sample(orders, min(len(orders), MOST_ORDERS))]:
        played = play(provider, [*order, *order[::2]])
        if all(payment.net is not None for payment in played.payments):
            assert sum(change.net for change in played.changes) == sum(payment.net for payment in played.payments)
        results.add(tuple(sorted(map(summary, played.payments))))
    assert len(results) == 1, results
    return list(results.pop())


def moved(provider, *bodies):
    """The changes that move money, in this order of arrival."""
    changes = [change for change in play(provider, bodies).changes if change.net]
    return [f"{change.day} {change.type.removeprefix('payment.')} {Decimal(change.net):.2f}" for change in changes]


def facts(name, body):
    provider = PROVIDERS[name]
    messages = open_body(provider, "test", provider.dialect(), {}, encode(body))
    assert not any(message.error for message in messages)
    return [message.facts for message in messages]


def verdict(name, body, headers=None, query="", subject="", secret=SECRET, **options):
    verifier = Verifier(1, PROVIDERS[name], {1: secret}, 300, options=options, token_key="key")
    kept = verifier.keep({name.lower(): value for name, value in (headers or {}).items()}, query, subject)
    return verifier.verify(kept, body, "192.0.2.1", 1_800_000_000)[0]
