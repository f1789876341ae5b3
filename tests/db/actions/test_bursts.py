"""PostgreSQL's statistics know nothing of rows that have only just come. Work on them must still grow in proportion."""

import pytest
from django.db import connection
from django.utils import timezone

from dashboard.runs.filters import RunFilter
from ingest.actions import inbox
from ingest.actions.reconciliation.changes import changes_since
from ingest.actions.reprocessing import control
from ingest.models.runs import GIVEN_UP, Run
from tests.clock import Clock
from tests.costs import most_rows_read
from tests.histories import deliver, make_source, pix, receive
from tests.ledgers import paid, reconcile
from tests.runs import OPERATOR, make_handler, preview, start

BURST = 600
MOST_ROWS = 20 * BURST


@pytest.fixture
def source(transactional_db):
    return make_source()


def analyze():
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


@pytest.mark.slow
def test_reading_before_there_are_statistics(source):
    receive(source, *map(paid, range(5 * BURST)))
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM pg_statistic WHERE starelid::regclass::text LIKE 'ingest%'")
    for number in range(5 * BURST, 6 * BURST):
        deliver(source, paid(number))
    assert most_rows_read(lambda: inbox.read_unread(timezone.now())) < 2 * BURST


def test_reading_for_a_source_that_the_statistics_lack(source):
    receive(source, *map(paid, range(BURST)))
    analyze()
    receive(new := make_source("new"), *map(paid, range(BURST)))
    assert most_rows_read(lambda: receive(new, *map(paid, range(BURST, BURST + 5)))) < BURST / 2


@pytest.mark.parametrize("known", [10, BURST])
def test_previewing_and_starting_a_reprocessing(source, known):
    make_handler()
    receive(source, *map(paid, range(known)))
    analyze()
    receive(source, *map(paid, range(known, BURST)))
    Run.objects.update(status="failed", attempts=1)
    assert most_rows_read(preview) < MOST_ROWS
    analyze()
    second, first = preview(), start()
    assert most_rows_read(preview) < MOST_ROWS
    assert most_rows_read(lambda: control.cancel(OPERATOR, first, timezone.now())) < MOST_ROWS
    assert most_rows_read(lambda: start(second)) < MOST_ROWS


def test_selecting_the_runs_of_an_earlier_reprocessing(source):
    make_handler()
    receive(source, *map(paid, range(BURST)))
    Run.objects.update(status="succeeded", attempts=1)
    preview(status="succeeded")
    analyze()
    Run.objects.update(status="failed")
    runs = RunFilter({"reprocessing": preview().pk}, Run.objects.all()).qs
    assert most_rows_read(lambda: list(runs.filter(GIVEN_UP).order_by("-created_at", "-id"))) < MOST_ROWS
    assert runs.count() == BURST


def test_checking_a_storm(transactional_db):
    clock = Clock()
    clock.receive(*map(paid, range(BURST)))
    analyze()
    clock.receive(*(pix("pix.payout.held", BURST + number) for number in range(BURST)))
    assert most_rows_read(lambda: clock.check(hours=2)) < MOST_ROWS


def test_finding_what_changed_since_a_reconciliation(source):
    ledger = "external_id,amount\n" + "".join(f"absent-{number},100\n" for number in range(BURST))
    receive(source, *map(paid, range(100)))
    reconcile(ledger, source)
    analyze()
    done = reconcile(ledger, source)
    receive(source, *map(paid, range(100, BURST)))
    assert most_rows_read(lambda: changes_since(done, 50)) < MOST_ROWS
