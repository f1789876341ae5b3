"""Whenever a plan on abridged payments is said to hold, it is the plan on all their events."""

import os
from dataclasses import replace
from datetime import UTC, timedelta
from itertools import count, islice
from random import Random

import pytest

from ingest.providers import PROVIDERS
from ingest.rules import abridging, journal, parts
from ingest.rules.batch import PaymentBatch, PlacedEvent, StoredPayment
from ingest.rules.planning import plan
from tests.shapes import SHAPES, history
from tests.unit.rules.folding import NOON, read

HISTORIES = int(os.environ.get("JOURNAL_HISTORIES", 3))  # Of each shape.


def planned(batch):
    result = plan(batch, lambda how_many: list(islice(count(max(batch.rows, default=0) + 1), how_many)))
    return result, journal.post(batch, result, UTC)


def as_loaded(whole, abridgements):
    """What the loader would give."""
    events = {pk for one in abridgements.values() for pk in one.event_ids}
    keys = {key for one in abridgements.values() for key in one.change_keys}
    return replace(
        whole,
        abridged=abridgements,
        stored={pk: one for pk, one in whole.stored.items() if pk in events or one.row_id not in abridgements},
        posted=[
            one
            for one in whole.posted
            if one.key in keys or (whole.rows[one.payment_id].merged_into_id or one.payment_id) not in abridgements
        ],
        stored_ids={(one.row_id, own) for one in whole.stored.values() for own in parts.own_ids(one)},
    )


def results(batch, result, changes):
    payments = {one.id: replace(one.folded, movements=[]) for one in result.payments}
    return changes, payments, [result.events[pk] for pk in batch.arrivals], result.retired


def abridged_batches(bodies, dice, provider):
    """Reads them both ways. Returns how many batches were planned on an abridgement."""
    whole, abridgements, held = PaymentBatch("pix", provider, {}), {}, 0
    events = (PlacedEvent(n, read(body), NOON + timedelta(minutes=n), needs_key=True) for n, body in enumerate(bodies))
    while arrivals := {event.id: event for event in islice(events, dice.choice([1, 1, 2, 4]))}:
        whole.arrivals = arrivals
        batch, (result, changes) = whole, planned(whole)
        own_result, own_changes = planned(short := as_loaded(whole, abridgements))
        if abridgements and abridging.holds(short, own_result, [one for one, _ in own_changes]):
            assert results(short, own_result, own_changes) == results(whole, result, changes)
            batch, held = short, held + 1
        postings = [one for one, _ in changes]
        abridgements = abridging.abridge(batch, own_result if batch is short else result, postings, UTC)
        whole.posted += [one for one in postings if one.is_loaded]
        whole.stored = result.events
        whole.owners |= result.identities
        whole.owners |= {key: one.id for one in result.payments for event in one.events for key in event.facts.keys}
        whole.rows |= {pk: whole.rows[pk]._replace(merged_into_id=to) for pk, to in result.retired.items()}
        for one in result.payments:
            whole.rows[one.id] = StoredPayment(one.id, one.answered_by, one.folded.kind, one.folded.state, None, [])
    return held


@pytest.mark.parametrize("shape", SHAPES)
def test_abridging_changes_nothing(shape, monkeypatch):
    monkeypatch.setattr(abridging, "LONG", 2)
    held = 0
    for seed in range(HISTORIES):
        dice = Random(seed)
        for module in (abridging, parts):
            monkeypatch.setattr(module, "LATEST", 2)
        held += abridged_batches(history(dice, shape), dice, PROVIDERS["minhakonta"])
    assert held
