import pytest
from django.db import connection

from dashboard.common import filters as base
from dashboard.events.filters import EventFilter
from dashboard.payments.filters import PaymentFilter
from ingest.models.events import Event
from ingest.models.payments import Payment
from tests.histories import make_source, pix, receive


@pytest.mark.parametrize("few", [1, 2, 3, 4])
def test_filters_together_give_every_row_whether_few_or_many(db, monkeypatch, few):
    monkeypatch.setattr(base, "FEW", few)
    source = make_source()
    receive(source, *(pix("pix.charge.paid", number) for number in (1, 2, 3)))
    receive(source, pix("pix.charge.created", 4), pix("pix.payout.confirmed", 5))

    def found(filters, model, **values):
        return sorted(row.external_id for row in filters(values, model.objects.all()).checked())

    paid = ["order-1", "order-2", "order-3"]
    assert found(PaymentFilter, Payment, state="paid", kind="collection") == paid
    assert found(PaymentFilter, Payment, state="paid", kind="collection", external_id="order-3") == ["order-3"]
    assert found(PaymentFilter, Payment, state="open", kind="payout") == []
    assert found(EventFilter, Event, type="pix.charge.paid", source=source.name) == paid


def test_filters_together_leave_the_planner_as_it_was(db):
    PaymentFilter({"state": "paid", "kind": "payout"}, Payment.objects.all()).checked()
    with connection.cursor() as cursor:
        assert cursor.execute("SHOW enable_sort").fetchone() == ("on",)
