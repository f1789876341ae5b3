"""Showing the rule only the related events gives the keys that it would give if it saw them all."""

from copy import copy
from random import Random

import pytest

from ingest.rules import keying, keys
from ingest.rules.batch import PlacedEvent
from ingest.rules.identity import Links
from tests.histories import pix
from tests.unit.rules.folding import NOON, read

RETURNING = ["pix.payout.returned", "pix.return.received", "pix.refund.completed"]
DISPUTING = ["pix.infraction.created", "pix.infraction.resolved", "pix.refund.requested"]


def history(dice):
    """Each type tends to give its ids always or never, as a provider's does."""
    types = dice.sample(RETURNING, dice.randint(1, 3)) * 2 + dice.sample(DISPUTING, dice.randint(0, 3))
    with_ids = {type: dice.choice([0, 0, 0.5, 1, 1]) for type in types}
    with_dispute_ids, ids = dice.choice([0, 0.8, 1]), dice.choice([4, 1000])
    for _ in range(dice.randint(2, 14)):
        type = dice.choice(types)
        yield pix(
            type,
            amount=dice.choice([10_000, 10_000, 10_000, 20_000]),
            return_e2e_id=f"D{dice.randrange(ids)}" if dice.random() < with_ids[type] else None,
            infraction_id=f"i{dice.randrange(3)}" if dice.random() < with_dispute_ids else None,
            status=dice.choice(["settled", "completed"]),
            analysis_result=dice.choice([None, None, "AGREED", "DISAGREED"]),
        )


def placed(bodies):
    return [PlacedEvent(pk, read(body), NOON, needs_key=True) for pk, body in enumerate(bodies, 1)]


def keyed(events, *ends):
    events = list(map(copy, events))
    for end in ends:
        keying.give_movement_keys("pix", False, events[:end], [])
    return [event.movement_key for event in events]


def one_circle(events):
    links = Links()
    links.join(*(event.id for event in events))
    return links


def test_the_keys_are_those_of_the_whole_history(monkeypatch):
    for seed in range(300):
        events = placed(history(dice := Random(seed)))
        narrowed = keyed(events, dice.randrange(len(events)), len(events))
        with monkeypatch.context() as patch:
            patch.setattr(keying, "_circles", one_circle)
            assert narrowed == keyed(events, *range(1, len(events) + 1)), seed


SHAPES = {
    "returns": lambda n: [pix("pix.payout.returned", return_e2e_id=f"D{n}")],
    "with no ids": lambda n: [pix("pix.payout.returned")],
    "announced twice": lambda n: [pix("pix.payout.returned", return_e2e_id=f"D{n}"), pix("pix.return.received")],
    "lost disputes": lambda n: [
        pix(type, infraction_id=f"i{n}", analysis_result="AGREED")
        for type in ("pix.refund.completed", "pix.infraction.resolved")
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_rule_is_shown_few_of_many_events(shape, monkeypatch):
    shown = []

    def movement_key(entry, earlier, *more):
        shown.append(len(earlier))
        return keys.movement_key(entry, earlier, *more)

    monkeypatch.setattr(keying, "movement_key", movement_key)
    events = placed(body for number in range(100) for body in SHAPES[shape](number))
    assert len(set(keyed(events, len(events))) - {None}) == 100
    assert max(shown) <= 1
