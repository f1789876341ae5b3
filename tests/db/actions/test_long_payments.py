"""A payment or a reference with very many events costs little to add to, and comes out as it would have anyway."""

from datetime import timedelta
from random import Random

import pytest
from django.db import transaction

from ingest.actions import books
from ingest.models.payments import LongPayment
from ingest.rules import abridging, parts
from tests.costs import rows_read_so_far
from tests.histories import make_source, picture, rebuild, receive
from tests.shapes import PAYERS, SHAPES, START, history

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    "shape", ["returns", "payers", *(pytest.param(one, marks=pytest.mark.slow) for one in ("steps", "lost disputes"))]
)
@pytest.mark.usefixtures("new_tables")
def test_one_more_reads_no_more_rows_however_many_there_are(shape):
    source, (first, more) = make_source(), SHAPES.get(shape, PAYERS)

    def rows_for_one_after(numbers):
        receive(source, *(body for number in numbers for body in more(number)))
        tables = [f"ingest_{name}" for name in ("event", "change", "term", "payment")]
        before = rows_read_so_far(*tables)
        receive(source, *more(numbers.stop))
        return int(rows_read_so_far(*tables) - before)

    receive(source, first)
    with transaction.get_connection().cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")  # As it would choose for tables of any real size.
    assert rows_for_one_after(range(70)) * 1.3 > rows_for_one_after(range(71, 400))
    assert books.disagreements(source) == []


def outcome(batches):
    """All that reading these leaves behind, but for the ids of rows."""
    with transaction.atomic():
        source = make_source()
        for minute, bodies in enumerate(batches):
            receive(source, *bodies, at=START + timedelta(minutes=minute))
        fields = ("key", "corrects__key", "type", "at", "external_id", "net", "blocked", "stored_payment")
        times = ("started_at", "changed_at", "settled_at", "disputed_at", "deadline")
        found = [
            list(source.changes.order_by("id").values_list(*fields)),
            list(source.events.order_by("id").values_list("movement_key")),
            list(source.payments.order_by("id").values_list(*times)),
            picture(source),
        ]
        transaction.set_rollback(True)
    return found


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["returns", "won disputes"])
def test_a_stored_abridgement_changes_nothing(shape, monkeypatch):
    dice = Random(1)
    bodies, batches = history(dice, shape), []
    while bodies:
        size = dice.randint(1, 2) if batches else len(bodies) - 10
        batches, bodies = [*batches, bodies[:size]], bodies[size:]
    whole = outcome(batches)
    monkeypatch.setattr(abridging, "LONG", 2)
    for module in (abridging, parts):
        monkeypatch.setattr(module, "LATEST", 2)
    assert outcome(batches) == whole


def test_a_second_event_for_an_omitted_return_and_a_rebuild_move_no_money():
    source, (first, more) = make_source(), SHAPES["returns told twice"]
    events = receive(source, first, *(body for number in range(70) for body in more(number)))
    omitted = next(event for event in events[1:] if event.pk not in LongPayment.objects.get().event_ids)
    [twin] = receive(source, omitted.payload | {"note": "again"})
    rebuild(source)
    assert (twin.movement_key, source.changes.count()) == (omitted.movement_key, 71)
    assert (float(source.payments.get().returned), books.disagreements(source)) == (0.7, [])
