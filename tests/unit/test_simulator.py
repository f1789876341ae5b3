from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from ingest.demo.simulator.histories import Teller
from ingest.demo.simulator.posts import Disorder, Fault, Post
from ingest.providers import PROVIDERS, situations
from ingest.providers.story import with_check_digits
from ingest.rules import signatures

NOW = datetime(2026, 11, 3, 15, tzinfo=UTC)
EVERY = [(provider, situation) for provider in PROVIDERS for situation in situations(provider)]
each_situation = pytest.mark.parametrize(("provider", "situation"), EVERY, ids=[one.tell.__name__ for _, one in EVERY])


@each_situation
def test_nothing_happens_in_the_future(provider, situation):
    teller = Teller(provider, 2, NOW)
    assert max(message.at for _ in range(100) for message in teller.tell(situation, NOW)) <= NOW


def test_a_seed_repeats_its_histories_and_at_another_time_only_the_ids_differ():
    def told(seed, now):
        return [message.body for history in Teller("minhakonta", seed, now).past(30, 7, NOW) for message in history]

    def values(bodies, key):
        return [body[key] for body in bodies if key in body]

    first, later = told(1, NOW), told(1, NOW + timedelta(seconds=1))
    assert first == told(1, NOW) != told(2, NOW)
    assert values(first, "amount") == values(later, "amount")
    assert not set(values(first, "transaction_id")) & set(values(later, "transaction_id"))


@pytest.mark.parametrize(("document", "heaviest"), [("52998224725", 11), ("11222333000181", 9), ("12ABC34501DE35", 9)])
def test_documents_have_their_check_digits(document, heaviest):
    assert with_check_digits(document[:-2], heaviest) == document


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_fault_is_refused_and_no_good_post_is(provider):
    rules, [message, *_] = PROVIDERS[provider], Teller(provider, 1, NOW).draw(NOW)

    def verdict(fault):
        body, headers = Post(message, fault).signed(rules, "secret", 1_800_000_000)
        signature = rules.signature({name.lower(): value for name, value in headers.items()})
        return signatures.verify(signature, body, {1: "secret"}, 1_800_000_000, 300)[0]

    assert verdict(None) == "verified"
    assert set(map(verdict, Fault)) - {"unsigned"} == {"mismatch", "stale", "missing", "malformed"}


def test_disorder_repeats_and_reorders_and_loses_nothing():
    teller = Teller("mono", 1, NOW)
    histories = [teller.draw(NOW) for _ in range(30)]
    clean = [message.event_id for history in histories for message in history]

    def sent(*shares):
        return [post.message.event_id for post in Disorder(*shares).posts(histories, Random(1)) if not post.fault]

    assert sent(0, 0, 0) == sent(0, 0, 1) == clean
    assert sorted(sent(1, 0, 0)) == sorted(clean * 2)
    assert sent(0, 1, 0) != clean
    assert sorted(sent(0, 1, 0)) == sorted(clean)
