from datetime import date

import pytest
from django.utils import timezone

from ingest.actions import attention
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation import differences, explanations, manual_matches
from ingest.actions.reconciliation.candidates import suggestions_for
from ingest.actions.reconciliation.notes import Explanations
from ingest.models.attention import Item, LastCheck
from ingest.models.people import User
from ingest.models.reconciliations import Difference
from tests.db.actions.test_books import ofx
from tests.histories import e2e, make_source, pix, receive
from tests.ledgers import paid, reconcile, returned

ACTOR = Actor.cli()
OCTOBER, NOVEMBER = (date(2026, 10, 1), date(2026, 10, 31)), (date(2026, 11, 1), date(2026, 11, 30))
FIRST = "2026-11-01T15:00"


@pytest.fixture
def source(db):
    return make_source()


def book(source, period, *rows, header="external_id,amount"):
    """Each file also has a cancelled row, so that none is empty."""
    lines = [f"{header},status", *(f"{row},paid" for row in rows), "nothing" + ",1" * header.count(",") + ",cancelled"]
    return reconcile("\n".join(lines), source, period=period, save=True)


def still_open(source):
    return [(one.line.external_id, one.line.outcome) for one in differences.open_differences(source)]


def test_booked_on_the_31st_and_settled_on_the_1st_clears_by_itself(source):
    receive(source, pix("pix.payout.processing", 1))
    book(source, OCTOBER, "order-1,100")
    assert still_open(source) == [("order-1", "pending")]
    receive(source, paid(1, FIRST))
    assert still_open(source) == []
    assert book(source, NOVEMBER).differences == 1
    assert still_open(source) == []


@pytest.mark.parametrize("months", [(OCTOBER, NOVEMBER), (NOVEMBER, OCTOBER)])
def test_booked_in_both_months_stays_open(source, months):
    receive(source, paid(1, FIRST))
    for month in months:
        book(source, month, "order-1,100")
    assert still_open(source) == [("order-1", "pending")]


def test_a_later_file_offsets_what_was_booked_late_or_taken_back(source):
    receive(source, paid(1, "2026-10-31T15:00"), pix("pix.payout.failed", 2), pix("pix.payout.failed", 3))
    book(source, OCTOBER, "order-2,100", "order-3,100")
    assert len(still_open(source)) == 3
    book(source, NOVEMBER, "order-1,100", "order-2,-100", "order-3,100")
    assert still_open(source) == [("order-3", "failed")] * 2


def test_a_late_webhook_clears_its_row_and_another_amount_does_not(source):
    book(source, NOVEMBER, "order-1,,100", "order-2,,90", f",{e2e(3)},100", header="external_id,e2e,amount")
    receive(source, paid(1), paid(2), paid(3))
    assert still_open(source) == [("order-2", "only_in_ledger")]


def test_a_corrected_file_clears_its_days_and_what_remains_keeps_its_age_and_owner(source):
    receive(source, paid(1), paid(2))
    book(source, OCTOBER, "old,5")
    first = book(source, NOVEMBER, "order-1,90", "typo,5")
    owner = User.objects.create(username="finance", role="finance")
    assert differences.assign(ACTOR, Difference.objects.filter(subject="order-1"), owner) == 1
    book(source, NOVEMBER, "order-1,80", "order-2,100")
    assert still_open(source) == [("old", "only_in_ledger"), ("order-1", "amount_differs")]
    kept = differences.open_differences(source).last()
    assert (kept.owner, kept.found_in, kept.day, kept.line.expected) == (owner, first, NOVEMBER[1], 80)


def test_neither_a_trial_a_list_a_bank_statement_nor_a_shorter_period_clears_the_ledgers_differences(source):
    receive(source, paid(1))
    book(source, NOVEMBER)
    reconcile("external_id,amount\norder-1,100\nother,1\n", source, period=NOVEMBER)
    reconcile("order-1\nother\n", source, period=NOVEMBER, save=True)
    reconcile(ofx((3, -100, e2e(1))), source, save=True)
    book(source, (date(2026, 11, 10), date(2026, 11, 11)))
    assert still_open(source) == [("order-1", "only_at_provider")]


def test_a_conflict_stays_open_whatever_its_sums(source):
    receive(source, paid(1))
    receive(source, pix("pix.payout.failed", 1))
    book(source, NOVEMBER, "order-1,100")
    assert still_open(source) == [("order-1", "conflict")]


def test_a_note_closes_a_difference_can_be_corrected_and_covers_no_other_month(source):
    line, now = book(source, OCTOBER, "cash,5").lines.get(external_id="cash"), timezone.now()
    for _ in range(2):
        explanations.explain(ACTOR, line, "Paid in csah", now)
    (note,) = Explanations([source]).of(line)
    with pytest.raises(ActionError, match="meanwhile"):
        explanations.explain(ACTOR, line, "From a stale page", now)
    explanations.explain(ACTOR, line, "Paid in cash", now, note.pk)
    again = book(source, OCTOBER, "cash,5").lines.get(external_id="cash")
    (note,) = Explanations([source]).of(again)
    assert (note.text, still_open(source)) == ("Paid in cash", [])
    book(source, NOVEMBER, "cash,5")
    assert len(still_open(source)) == 1
    explanations.withdraw(ACTOR, again, note.pk, now)
    assert len(still_open(source)) == 2


def test_accepting_suggestions_links_them_and_offsets_both_sides(source):
    receive(source, paid(1), paid(2, external_id=None, amount=50_000), paid(3), paid(4), returned(9))
    rows = ["ORDER_1,2026-11-09,100", "NF 2,2026-11-03,5", "which,2026-11-03,100"]
    done = reconcile("external_id,date,amount\n" + "\n".join(rows), source, period=NOVEMBER, save=True)
    suggested = suggestions_for(done)
    assert [(one.row.external_id, one.likeness) for one in suggested] == [
        ("ORDER_1", "punctuation"),
        ("NF 2", "amount_and_day"),
    ]
    keys = [one.key for one in suggested]
    assert [manual_matches.accept(ACTOR, done, keys, timezone.now()) for _ in range(2)] == [2, 0]
    assert {name for name, _ in still_open(source)} == {"which", "order-3", "order-4"}
    manual_matches.unlink(ACTOR, suggested[0].row, suggested[0].unlisted.payment_ids[0])
    assert len(still_open(source)) == 5


def test_each_reconciliation_with_new_differences_raises_one_item_until_they_are_gone(source):
    def items():
        LastCheck.objects.all().delete()
        attention.check(timezone.now())
        return [item.details["count"] for item in Item.objects.live().filter(kind="differences").order_by("id")]

    book(source, NOVEMBER, "order-1,100", "order-2,100")
    book(source, NOVEMBER, "order-1,100", "order-2,100")
    assert items() == [2]
    book(source, NOVEMBER, "order-1,100", "order-2,100", "order-3,100")
    assert items() == [2, 1]
    receive(source, paid(1), paid(3))
    assert items() == [1]
