from datetime import date
from decimal import Decimal

import pytest

from ingest.actions import fees
from ingest.actions.audit import Actor
from ingest.models.audit import AuditEntry
from ingest.models.closings import ContractFee
from ingest.models.sources import Source
from ingest.rules.fees import Terms
from tests.db.dashboard.reader import words
from tests.db.dashboard.views.test_exports import from_csv
from tests.histories import pix, receive
from tests.ledgers import paid

NOVEMBER = (date(2026, 11, 1), date(2026, 11, 30))
FEE = {"source": "pix", "kind": "payout", "since": "2026-11-01", "fixed": "0,035"}


def test_the_statement_lists_payments_charged_otherwise_than_the_fee_of_their_day(source, finance):
    assert finance.post("/statement/fees/", FEE).status_code == 302
    assert finance.post("/statement/fees/", FEE | {"since": "2026-11-10", "fixed": "", "percent": "0,5 %"}).url
    charges = {"10-31": 900, "11-02": 350, "11-09": 5000, "11-10": 5000, "11-11": 350}
    receive(source, *(paid(n, f"2026-{day}T15:00", fee_amount=fee) for n, (day, fee) in enumerate(charges.items())))
    receive(source, paid(9, type="pix.charge.paid", fee_amount=900), paid(8, "2026-11-12T15:00", fee_amount=9000))

    query = "since=2026-10-01&until=2026-11-30"
    assert "/statement/deviations/" in finance.get(f"/statement/?{query}").text
    page = words(finance.get(f"/statement/deviations/?{query}"))
    assert "3 payments were charged otherwise, by R$0.40 in all. Too much: R$0.865. Too little: R$0.465." in page
    _, *rows, total = from_csv(finance.get(f"/statement/deviations/export/?{query}&readable=1").getvalue())
    assert [(row[3], row[-1]) for row in rows] == [("order-2", "0.465"), ("order-4", "-0.465"), ("order-8", "0.40")]
    assert total[-1] == "0.40"


def test_a_correction_that_leaves_the_fee_alone_does_not_list_its_payment_again(source):
    fees.add_fee(Actor.cli(), source, "payout", date(2026, 1, 1), Terms(Decimal(1)))
    receive(source, paid(1, external_id=None, fee_amount=30_000))
    Source.objects.update(closed_through=NOVEMBER[1])
    receive(source, pix("pix.payout.queued", 1))
    assert source.changes.filter(day__gt=NOVEMBER[1], type="payment.corrected").count() == 2
    assert [one.excess for one in fees.deviations([source], *NOVEMBER)] == [2]
    assert fees.deviations([source], date(2026, 12, 1), date(2026, 12, 31)) == []


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"fixed": "2"}, "already has another fee"),
        ({"fixed": ""}, "Give a fixed fee"),
        ({"percent": "101"}, "at most 100"),
        ({"least": "2", "most": "1"}, "above the most"),
        ({"fixed": "1,500"}, "two ways"),
    ],
)
def test_a_bad_fee_is_explained_and_changes_nothing(source, finance, typed, error):
    finance.post("/statement/fees/", FEE)
    assert error in words(finance.post("/statement/fees/", FEE | typed))
    assert ContractFee.objects.get().terms == Terms(Decimal("0.035"))


def test_adding_or_removing_twice_acts_once(source, finance):
    for _ in range(2):
        finance.post("/statement/fees/", FEE)
    url = f"/statement/fees/{ContractFee.objects.get().pk}/remove/"
    assert [finance.post(url).status_code for _ in range(2)] == [302, 302]
    actions = AuditEntry.objects.filter(action__startswith="fee").order_by("id").values_list("action", flat=True)
    assert (list(actions), ContractFee.objects.count()) == (["fee.add", "fee.remove"], 0)
