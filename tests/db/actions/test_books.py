"""Wrong books never pass, and right ones never fail."""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path
from random import Random

import pytest
from django.core.management import call_command
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.reconciliation import uploads
from ingest.actions.statement import statement, totals_of
from tests.histories import e2e, make_source, mono, pix, receive
from tests.ledgers import outcomes, paid, reconcile, returned

BOOKS = json.loads((Path(__file__).parents[2] / "cases/books.json").read_text())
NOVEMBER = (date(2026, 11, 1), date(2026, 11, 30))


@pytest.fixture
def source(db):
    return make_source()


def moves(number, external_id, direction, reais, day, *back):
    """The bodies of a payment with a fee of R$ 2, and of the return whose amount and day are in `back`."""
    fields = {"external_id": external_id, "amount": reais * 10_000, "fee_amount": 20_000}
    if direction == "in":
        yield pix("pix.charge.paid", number, paid_at=f"{day}T15:00:00Z", **fields)
    else:
        yield paid(number, f"{day}T15:00", **fields)
    if back:
        refund = {"event_type": "pix.refund.completed", "status": "settled"} if direction == "in" else {}
        yield returned(number, f"{back[1]}T15:00", back[0] * 10_000) | refund


def test_every_case(source, tmp_path):
    receive(source, *(body for number, one in enumerate(BOOKS["payments"]) for body in moves(number, *one)))
    ids = {f"e2e {one[0]}": e2e(number) for number, one in enumerate(BOOKS["payments"])}
    found = {}
    for case in BOOKS["ledgers"]:
        file, output = tmp_path / case.get("file", "ledger.csv"), tmp_path / "result.json"
        file.write_text("\n".join(case["lines"]).format_map(ids) + "\n", encoding="utf-8")
        status = 0
        try:
            call_command(
                "reconcile", file, "--source=pix", "--format=json", f"--output={output}", *case["flags"].split()
            )
        except SystemExit as stop:
            status = stop.code
        rows = json.loads(output.read_text())["rows"]
        found[case["name"]] = {row["external_id"]: row["outcome"] for row in reversed(rows)}
        assert status == any(row["outcome"] != "matched" for row in rows), case["name"]
    assert found == {case["name"]: case["outcomes"] for case in BOOKS["ledgers"]}


def test_the_bridge_ties_out_and_agrees_with_the_statement(source):
    dice, days = Random(1), ["2026-10-31", "2026-11-01", "2026-11-30", "2026-12-01"]
    names = [None, *(f"id-{number}" for number in range(25))]
    for number in range(40):
        first = dice.randrange(4)
        back = [dice.choice([5, 10]), dice.choice(days[first:])] * dice.randrange(2)
        receive(source, *moves(number, dice.choice(names), dice.choice(["in", "out"]), 10, days[first], *back))
    receive(source, paid(50, fee_amount=349), pix("pix.payout.failed", 50), pix("pix.payout.held", 51))
    sums = totals_of(statement([source], *NOVEMBER))["BRL"]
    for net in (False, True):
        rows = [f"{dice.choice(names) or ''},{dice.choice([-10, 5, 10, 8])}\n" for _ in range(20)]
        done = reconcile("external_id,amount\n" + "".join(rows), source, period=NOVEMBER, net=net)
        totals = done.totals["BRL"]
        assert totals.moved == totals.money_in - totals.money_out == sums.net + (0 if net else sums.fees)
        assert totals.ledger + sum(totals.bridge.values()) == sum(line.actual or 0 for line in done.lines.all())


def test_the_side_of_money_in_is_reported_and_can_be_set(source):
    receive(source, paid(1), paid(2))
    file = "external_id,debit,credit\norder-1,,100\norder-2,,100\n"
    results = [reconcile(file, source, money_in=side) for side in ("", "credit", "ignore")]
    assert [(one.money_in, one.differences) for one in results] == [("debit", 0), ("credit", 2), ("ignore", 0)]
    assert list(results[1].totals["BRL"].outcomes) == ["wrong_direction"]


def test_with_no_period_the_payments_left_out_of_those_months_are_counted(source):
    receive(source, *(paid(day, f"2026-11-{day:02}T15:00") for day in (1, 2, 28, 29, 30)), paid(9, "2026-12-01T15:00"))
    file = "date,external_id,amount\n2026-11-02,order-2,100\n2026-11-28,order-28,100\n2026-11-28,order-29,100\n"
    done = reconcile(file, source)
    assert (done.differences, done.left_out, done.last_day) == (0, 2, date(2026, 11, 28))


def test_a_row_is_found_by_another_id_and_never_counts_apart_from_its_payments_own_row(source):
    receive(source, paid(1), paid(2), paid(3, external_id=None), paid(4))
    file = f"external_id,e2e,amount\nNF 1,{e2e(1)},100\nPIX2,,100\n,{e2e(3)},100\norder-4,,100\n,{e2e(4)},100\n,E9,5\n"
    lines = reconcile(file, source).lines
    assert {(line.external_id, line.end_to_end_id[-1:], line.outcome) for line in lines.all()} == {
        ("order-1", "1", "matched"),
        ("order-2", "", "matched"),
        (None, "3", "matched"),
        ("order-4", "", "amount_differs"),
        (None, "9", "only_in_ledger"),
    }


def ofx(*entries):
    listed = [
        f"<STMTTRN><DTPOSTED>202611{day:02}<TRNAMT>{amount}<FITID>1<MEMO>{memo}</STMTTRN>"
        for day, amount, memo in entries
    ]
    head = "OFXHEADER:100\n\n<OFX><STMTRS><CURDEF>BRL<BANKTRANLIST><DTSTART>20261101<DTEND>20261130"
    return "\n".join([head, *listed, "</BANKTRANLIST></STMTRS></OFX>"])


def test_a_bank_entry_is_matched_by_amount_only_where_neither_side_has_a_rival(source):
    days = {1: 3, 2: 3, 3: 4, 4: 4, 5: 5, 6: 6}
    receive(source, *(paid(n, f"2026-11-0{day}T15:00") for n, day in days.items()), returned(1, "2026-11-09T15:00"))
    named, rivals = [(3, -100, f"PIX {e2e(1)}"), (3, -100, "PIX"), (9, 30, "DEV")], [(4, -100, "PIX")]
    done = reconcile(ofx(*named, *rivals, (5, -100, "PIX"), (5, -100, "PIX"), (6, 100, "PIX")), source)
    assert (done.since, done.until) == NOVEMBER
    assert {line.external_id: line.hints for line in done.lines.filter(outcome="matched")} == {
        "order-1": ["by_amount", "by_other_id"],
        "order-2": ["by_amount"],
    }
    counts = {outcome: part.count for outcome, part in done.totals["BRL"].outcomes.items()}
    assert counts == {"matched": 2, "only_in_ledger": 4, "only_at_provider": 4}


def test_a_missing_row_has_no_currency_where_the_sources_have_several(source):
    receive(source, paid(1))
    done = reconcile("external_id,amount\norder-1,100\nt-1,2400\n", source, make_source("mono", "mono"))
    assert {currency: totals.ledger for currency, totals in done.totals.items()} == {"BRL": 100, "XXX": 2400}


def test_remembered_choices_do_not_cross_to_another_currency(source):
    file = b"external_id,amount\na,1\n"
    reconcile(file, source, save=True, currency="BRL", net=True)
    reconcile(file, source, currency="USD")
    others = [make_source("other"), make_source("mono", "mono")]
    drafts = [uploads.upload(Actor.cli(), "a.csv", file, [one], timezone.now()) for one in (source, *others)]
    assert [draft.choices.currency for draft in drafts] == ["BRL", "BRL", ""]


def test_a_reversal_is_a_line_of_its_own_month(db):
    source = make_source("mono", "mono")
    declined = mono("bank_transfer_change_final_state", state="declined", updated_at="2026-12-02T15:00:00Z")
    receive(source, mono("bank_transfer_approved", state="approved", external_id="t-1"), declined)
    done = reconcile("external_id,amount\nt-2,1\n", source, period=(date(2026, 12, 1), date(2026, 12, 31)))
    assert outcomes(done)["t-1"] == "only_at_provider"
    assert done.totals["COP"].moved == Decimal(2400)
