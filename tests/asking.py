"""A stand-in for a provider's API, and look-ups and sweeps done in the test's own process."""

from contextlib import ExitStack
from datetime import UTC, date, datetime
from ipaddress import ip_network

import pytest

from ingest.actions.audit import Actor
from ingest.actions.coverage import days_of
from ingest.actions.lookups import access, asking, sweeping, sweeps
from ingest.demo.standin import StandIn
from ingest.rules.content import encode
from tests import histories

DAY = date(2026, 11, 3)
NOW = datetime(2026, 11, 10, 15, tzinfo=UTC)


@pytest.fixture
def connect(db, settings):
    """Gives a source the credentials of a stand-in that knows these webhooks' payments, and returns the stand-in."""
    settings.RECIBO_FORWARD_NETWORKS = [ip_network("127.0.0.1/32")]
    with ExitStack() as stack:

        def connect(source, bodies=(), credentials="CREDENTIALS"):
            api = stack.enter_context(StandIn(source.provider))
            api.record(bodies)
            access.set_access(Actor.cli(), source, api.url, getattr(api.module, credentials), NOW)
            return api

        yield connect


def payout(number, type="confirmed", at="2026-11-03T15:00:00Z", **fields):
    return histories.pix(f"pix.payout.{type}", number, created_at=at, **fields)


def receive(source, *bodies, at=NOW):
    return histories.receive(source, *map(encode, bodies), at=at)


def finish(job, step, now=NOW):
    """The clock skips each wait."""
    while step(job, max(now, job.due_at)) or not job.finished_at:
        pass
    return job


def sweep(source, first=DAY, last=None, now=NOW):
    return finish(sweeps.start(Actor.cli(), source, first, last or first, now), sweeping.step, now)


def look_up(source, payment=None, now=NOW, **ids):
    return finish(asking.ask(Actor.cli(), source, now, payment, **ids), asking.step, now)


def checked(source, first=DAY, last=None):
    return [day.day for day in days_of(source, first, last or first) if day.checked_at]
