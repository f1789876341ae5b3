import io
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing as closed_after
from datetime import UTC, date, datetime

import openpyxl
import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from ingest.actions import closing
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.projection import writing
from ingest.actions.reconciliation import explanations
from ingest.actions.statement import statement, totals_of
from ingest.models.audit import AuditEntry
from ingest.models.closings import Closing
from ingest.models.sources import Source
from tests.db.dashboard.reader import words
from tests.harness.waiting import wait_for
from tests.histories import deliver, make_source, pix, receive
from tests.ledgers import paid, reconcile, returned

JANUARY, FEBRUARY = (date(2026, 1, 1), date(2026, 1, 31)), (date(2026, 2, 1), date(2026, 2, 28))
REVIEW = "/statement/closings/new/?source=pix&through=2026-01-31"
LEDGER = "external_id,amount\norder-1,100\norder-2,90\n"


@pytest.fixture
def january(source):
    receive(source, paid(1, "2026-01-10T15:00"), paid(2, "2026-01-20T15:00"))


def close(through):
    now = timezone.now()
    return closing.close(Actor.cli(), closing.review(Source.objects.get(), through, now), "month end", now)


def loose_ends(source):
    return closing.review(source, JANUARY[1], timezone.now()).loose_ends


def form_of(page, **typed):
    return {"seen": re.search(r'name="seen" value="(\w+)"', page.text)[1], **typed}


def test_what_is_still_open_shrinks_as_finance_works(january, source):
    assert loose_ends(source) == {"unreconciled": 2}
    line = reconcile(LEDGER, source, period=JANUARY, save=True).lines.get(outcome="amount_differs")
    assert loose_ends(source) == {"differences": 1}
    explanations.explain(Actor.cli(), line, "A discount", timezone.now())
    assert loose_ends(source) == {}

    in_january = datetime(2026, 1, 25, tzinfo=UTC)
    receive(source, paid(3, "2026-01-20T16:00"), returned(4, "2026-01-21T15:00"), b"[", at=in_january)
    deliver(source, paid(5), in_january)
    deliver(source, paid(6))
    assert loose_ends(source) == {"unreconciled": 1, "unknown_net": 1, "unread": 1, "unreadable": 1}


def test_a_closed_months_statement_never_changes(january, source, finance):
    [waiting] = receive(source, returned(4, "2026-01-21T15:00"))
    close(JANUARY[1])

    def exported(first, last):
        return finance.get(f"/statement/export/?since={first}&until={last}&readable=1").getvalue().decode()

    before = exported(*JANUARY)
    assert f"#{waiting.payment_id}" in before
    late = [paid(3, "2026-01-15T15:00"), returned(1, "2026-01-30T15:00"), paid(4, "2026-01-05T15:00")]
    [*_, conflict] = receive(source, *late, pix("pix.payout.failed", 2, completed_at="2026-01-22T15:00:00Z"))
    assert exported(*JANUARY) == before
    assert f"#{conflict.payment_id}" in exported(*FEBRUARY)
    [line] = statement([source], *FEBRUARY)
    assert (line.day, line.sums.net, line.late) == (FEBRUARY[0], -140, line.sums)


def test_the_page_closes_only_what_its_user_saw(january, source, finance):
    assert 'value="2026-01-31"' in finance.get("/statement/closings/").text
    page = finance.get(REVIEW)
    assert "2 days have money that no saved reconciliation has seen" in words(page)
    receive(source, paid(3, "2026-01-20T16:00"))
    page = finance.post(REVIEW, form_of(page, reason="month end"))
    assert ("nothing was done" in page.text, 'value="month end"' in page.text) == (True, True)
    assert finance.post(REVIEW, form_of(page, reason=" ")).status_code == 200
    assert not Closing.objects.exists()

    assert "Closed by finance" in words(finance.post(REVIEW, form_of(page, reason="month end"), follow=True))
    assert "already closed through 2026-01-31" in words(finance.post(REVIEW, form_of(page, reason="me too")))
    assert Closing.objects.values_list("first_day", "through", "loose_ends").get() == (*JANUARY, {"unreconciled": 2})
    assert 'value="2026-02-28"' in finance.get("/statement/closings/").text


def test_a_day_must_have_ended_in_the_sources_zone(source):
    with pytest.raises(ActionError, match="has not ended in America/Sao_Paulo"):
        closing.review(source, JANUARY[1], datetime(2026, 2, 1, 2, 59, tzinfo=UTC))
    assert closing.review(source, JANUARY[1], datetime(2026, 2, 1, 3, tzinfo=UTC)).first_day == JANUARY[0]


def test_only_an_admin_reopens_latest_first_and_with_a_reason(january, source, finance, admin):
    first, second = (f"/statement/closings/{close(days[1]).pk}/" for days in (JANUARY, FEBRUARY))
    assert finance.post(f"{second}reopen/", {"reason": "x"}).status_code == 403
    admin.post(f"{first}reopen/", {"reason": "x"})
    admin.post(f"{second}reopen/", {"reason": " "})
    assert Source.objects.get().closed_through == FEBRUARY[1]

    assert "Reopened by admin" in words(admin.post(f"{second}reopen/", {"reason": "A wrong fee"}, follow=True))
    assert Source.objects.get().closed_through == JANUARY[1]
    close(FEBRUARY[1])
    admin.post(f"{second}reopen/", {"reason": "From a stale page"})
    assert Source.objects.get().closed_through == FEBRUARY[1]
    assert finance.get(f"{second}export/").status_code == 400
    assert AuditEntry.objects.get(action="closing.reopen").reason == "A wrong fee"


def test_the_pack_has_the_statement_reconciliations_explanations_and_who_closed(january, source, finance):
    line = reconcile(LEDGER, source, period=JANUARY, save=True).lines.get(outcome="amount_differs")
    explanations.explain(Actor("ana", "cli"), line, "=A discount", timezone.now())
    closing.reopen(Actor("root", "cli"), close(JANUARY[1]), "Too early", timezone.now())
    receive(source, paid(3, "2026-02-02T15:00"))
    content = finance.get(f"/statement/closings/{close(JANUARY[1]).pk}/export/").getvalue()

    book = {page.title: list(page.values) for page in openpyxl.load_workbook(io.BytesIO(content))}
    assert list(book) == ["Closing", "Statement", "Journal", "Reconciliations", "Differences"]
    assert {("Closed by", Actor.cli().name), ("Reopened by", "root: Too early")} <= set(book["Closing"])
    assert book["Statement"][-1][-2] == book["Journal"][-1][book["Journal"][0].index("Net")] == -200
    assert book["Reconciliations"][1][-4:] == (190, 200, 1, None)
    assert {"order-2", "Amount differs", "Explained", "=A discount", "ana"} <= set(book["Differences"][1])


def test_the_command_shows_what_is_open_and_can_be_repeated(january):
    def run(*more):
        call_command("close", "pix", "--through=2026-01-31", *more, stdout=(out := io.StringIO()))
        return out.getvalue().splitlines()

    shown = ["Still open: 2 days have money that no saved reconciliation has seen.", "Net in BRL: -200.00"]
    assert run("--dry-run") == [*shown, "pix would be closed from 2026-01-01 through 2026-01-31."]
    with pytest.raises(ActionError, match="Give a reason"):
        run()
    assert run("--reason=month end") == [*shown, "pix is closed from 2026-01-01 through 2026-01-31."]
    assert run("--reason=month end") == ["pix is already closed through 2026-01-31."]
    with pytest.raises(ActionError, match="already closed"):
        run("--reason=x", "--through=2026-01-30")


def test_closing_waits_for_a_batch_that_is_being_written(transactional_db):
    def close_elsewhere():
        with closed_after(connection):
            close(JANUARY[1])
            return totals_of(statement([source], *JANUARY))["BRL"].net

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

    source = make_source()
    with ThreadPoolExecutor() as pool:
        with writing(source):
            receive(source, paid(1, "2026-01-10T15:00"))
            net = pool.submit(close_elsewhere)
            wait_for("the closing to wait", is_waiting)
        assert net.result() == -100


def pack_of(closed, client):
    return openpyxl.load_workbook(io.BytesIO(client.get(f"/statement/closings/{closed.pk}/export/").getvalue()))


def test_a_file_that_disagrees_with_its_own_total_is_open_until_it_is_replaced(january, source, finance):
    right = LEDGER.replace("90", "100")
    reconcile(right + "Total,250\n", source, period=JANUARY, save=True)
    assert loose_ends(source) == {"disagreeing_files": 1}
    assert "disagrees with its own totals" in finance.get(REVIEW).text
    reconcile(right + "Total,200\n", source, period=JANUARY, save=True)
    assert loose_ends(source) == {}
    _, wrong, corrected = pack_of(close(JANUARY[1]), finance)["Reconciliations"].values
    assert "do not agree" in wrong[-1] and not corrected[-1]


def test_a_result_from_before_the_journal_opens_and_is_in_the_pack_but_covers_no_day(january, source, finance):
    old = reconcile(LEDGER + "nowhere,5\nbad,x\n", source, period=JANUARY)
    old.lines.update(booked=None, moved=None, other_name=None)
    del old.reading["words"], old.reading["checks"], old.reading["mixed_signs"], old.stored_totals["BRL"]["moved"]
    del old.mapping["money_in"], old.mapping["meanings"]
    old.money_in, old.is_trial = "", False
    old.save()

    page = f"/reconciliations/{old.pk}/"
    lines = [f"/reconciliations/lines/{line.pk}/" for line in old.lines.exclude(outcome="matched")]
    for path in ["/reconciliations/", page, f"{page}changes/", f"{page}suggestions/", *lines]:
        assert finance.get(path).status_code == 200, path
    finance.post(lines[0], {"text": "A discount"})
    assert b"A discount" in finance.get(f"{page}export/?format=csv").getvalue()
    assert finance.get(f"{page}export/?format=xlsx").getvalue().startswith(b"PK")
    assert loose_ends(source) == {"unreconciled": 2}
    assert pack_of(close(JANUARY[1]), finance)["Reconciliations"]["A2"].value == str(old.pk)
