"""The demo's stand-in for a provider's API. It knows every payment that came, and two whose webhooks were lost."""

from datetime import datetime, timedelta

from ingest.actions.audit import Actor
from ingest.actions.lookups.access import set_access, try_access
from ingest.demo.simulator.histories import Teller
from ingest.demo.standin import StandIn
from ingest.models.lookups import ApiAccess
from ingest.models.sources import Source
from ingest.rules.origins import Origin

# Before the end of the demo's past. The nightly sweep finds the first, and leaves the second for a person's sweep.
MISSED = (timedelta(days=2), timedelta(days=5))


class DemoApi(StandIn):
    def __init__(self, source: Source) -> None:
        super().__init__(source.provider)
        self.source, self.last_event_id = source, 0

    def connect(self, past_ends: datetime, now: datetime) -> None:
        self.catch_up()
        teller = Teller(self.source.provider, "missed", past_ends)
        for ago in MISSED:
            self.record(message.body for message in teller.tell(teller.situations[0], past_ends - ago))
        set_access(Actor.system(), self.source, self.url, self.module.CREDENTIALS, now)
        try_access(Actor.system(), self.source, now)

    def catch_up(self) -> None:
        events = self.source.events.filter(id__gt=self.last_event_id, origin=Origin.WEBHOOK, payment__isnull=False)
        for event in events.select_related("delivery").order_by("id").iterator():
            self.record([event.payload or {}])
            self.last_event_id = event.pk


def disconnect() -> None:
    """An earlier run's stand-in is gone, and its port may be another program's by now."""
    ApiAccess.objects.filter(url__startswith="http://127.0.0.1:").delete()
