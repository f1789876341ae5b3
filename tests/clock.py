"""A controlled clock for the attention checks, and causes for them to find."""

from datetime import UTC, datetime, timedelta

from ingest.actions import attention, notifications
from ingest.models.attention import Item
from ingest.models.deliveries import Delivery
from ingest.models.sources import Secret
from ingest.models.workers import Worker
from tests import histories

START = datetime(2026, 11, 3, 15, 30, tzinfo=UTC)


class Clock:
    """An installation with a live worker and a source that is never too silent."""

    def __init__(self, now=START):
        self.now = now
        self.worker_lives = True
        self.source = self.add_source("pix", silent_minutes=0)

    def add_source(self, name, provider="minhakonta", **fields):
        source = histories.make_source(name, provider, **fields)
        source.created_at = self.now
        source.save()
        Secret.objects.create(source=source, value="secret")
        return source

    def receive(self, *bodies, source=None, **options):
        source = source or self.source
        events = histories.receive(source, *bodies, at=self.now, **options)
        source.secrets.update(last_matched_at=self.now)
        return events

    def refuse(self, source, count):
        refusal = {"source": source, "received_at": self.now, "headers": {}, "body": b"{}", "verdict": "mismatch"}
        Delivery.objects.bulk_create(Delivery(**refusal, allowance="well_formed") for _ in range(count))

    def check(self, **later):
        """Move on, check, and give the kinds of the items that wait for someone."""
        self.now += timedelta(**later or {"seconds": 15})
        if self.worker_lives:
            beat = {"host": "here", "pid": 1, "handlers": [], "started_at": START, "seen_at": self.now}
            Worker.objects.update_or_create(name="worker", defaults=beat)
        attention.check(self.now)
        return sorted(Item.objects.waiting(self.now).values_list("kind", flat=True))

    def notify(self, **later):
        self.check(**later)
        while notifications.send(self.now):
            pass
