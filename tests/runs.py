"""Handlers and their runs in-process: the test plays the worker, through the worker's own statements."""

from datetime import timedelta

from django.db.models.functions import Now
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.reprocessing import control, selecting
from ingest.actions.runs.claiming import claim
from ingest.actions.runs.recording import Result, record
from ingest.models.runs import AttemptOutcome, Handler, Run
from tests.histories import pix, receive
from tests.jobs import advance_reprocessings as advance

OPERATOR = Actor("ana", "cli")
SUCCESS = Result(AttemptOutcome.SUCCEEDED)
FAILURE = Result(AttemptOutcome.ERROR, "RuntimeError: wallet is down", traceback="Traceback: in credit")


def make_handler(name="credit", patterns=("*",), retries=0, **more):
    return Handler.objects.create(name=name, patterns=list(patterns), retries=retries, timeout=30, **more)


def claim_due(most=10_000):
    # Inside a test's transaction, PostgreSQL's now() stays at its start.
    Run.objects.filter(status="pending").update(due_at=Now() - timedelta(hours=1))
    return claim(list(Handler.objects.values_list("name", flat=True)), [], most, most)


def work(result):
    """End every pending run with this result. Returns their ids."""
    ended = []
    while claims := claim_due():
        record([(one, result) for one in claims])
        ended += [one.run_id for one in claims]
    return ended


def fail_payouts(source, count, first=0, result=FAILURE):
    receive(source, *(pix("pix.payout.confirmed", number) for number in range(first, first + count)))
    return work(result)


def preview(runs=None, **selection):
    runs = Run.objects.filter(**selection) if runs is None else runs
    return selecting.select_runs(runs, selection, timezone.now())


def start(reprocessing=None, now=None, **options):
    return control.start(OPERATOR, reprocessing or preview(), "fixed", now or timezone.now(), **options)


def rerun(reprocessing, result=SUCCESS):
    """Until nothing more is released. Returns the ids of the runs that were run."""
    ended = []
    advance(timezone.now())
    while some := work(result):
        ended += some
        advance(timezone.now())
    reprocessing.refresh_from_db()
    return ended
