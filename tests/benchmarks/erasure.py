"""Erases one person among 20,000 and among 200,000 events, and then erases by age."""

import time
from statistics import median

from django.db import connection
from django.test import override_settings
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.privacy import erasing, requests, retention
from ingest.models.deliveries import Delivery
from ingest.models.erasures import Stage
from ingest.rules.providers.story import with_check_digits
from tests.benchmarks.bench import fill, fresh, read_all, sql
from tests.histories import pix, receive

PEOPLE = 7  # Of each kind of name.
PAYMENTS = 5  # Of each person.
NAMES = {"rare_name": "Zulmira Apagada{}", "common_name": "Maria Silva"}  # One payment in 100 has the second.
RETENTION_BATCHES = 20


def measure(scale=1):
    small, large = erase(round(20_000 * scale)), erase(round(200_000 * scale))
    growth = {kind: round(large[kind]["ms"] / small[kind]["ms"], 2) for kind in NAMES}
    return {"small": small, "large": large, "growth": growth}


def erase(count):
    with fresh() as installation:
        source, documents = installation.source, {kind: [] for kind in NAMES}
        fill(source, count, days=100, ago=10)
        read_all()
        for number, kind in enumerate(list(NAMES) * PEOPLE):
            documents[kind].append(document := with_check_digits(f"{529_982_000 + number}", 11))
            person = {"counterparty_name": NAMES[kind].format("s" * number), "recipient_document": document}
            receive(source, *(pix("pix.payout.confirmed", number * 10 + one, **person) for one in range(PAYMENTS)))
        sql("VACUUM ANALYZE")
        result = {"events": count}
        for kind in NAMES:
            times, queries = zip(*map(erase_one, documents[kind]), strict=True)
            result[kind] = {"ms": round(median(times) * 1000), "queries": median(queries)}
        return result | {"by_age": erase_by_age()}


def erase_one(document):
    with CaptureQueriesContext(connection) as queries:
        started = time.perf_counter()
        erasure = requests.start(Actor.cli(), requests.preview(document), "benchmark", timezone.now())
        while erasing.step(erasure, timezone.now()):
            pass
        seconds = time.perf_counter() - started
    assert (erasure.stage, erasure.counts["payments"]) == (Stage.FINISHED, PAYMENTS)
    return seconds, len(queries)


@override_settings(RECIBO_RETAIN_DAYS=1)
def erase_by_age():
    """A batch is the longest that the source's inbox waits."""
    erased, times = Delivery.objects.exclude(erased_at=None), []
    before = erased.count()
    for _ in range(RETENTION_BATCHES):
        started = time.perf_counter()
        if not retention.erase_old(timezone.now()):
            break
        times.append(time.perf_counter() - started)
    return {
        "deliveries_per_second": round((erased.count() - before) / sum(times)),
        "batch_ms": round(max(times) * 1000),
    }
