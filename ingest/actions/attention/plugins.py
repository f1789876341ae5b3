"""What a provider's code keeps from coming in. Each cause is a source."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Count, Max, Min

from ingest.actions.attention.causes import Cause
from ingest.models.deliveries import REFUSED, Delivery, SetAside
from ingest.models.sources import Source
from ingest.providers import PROVIDERS, Verdict


def not_installed(now: datetime) -> Iterator[Cause]:
    for source in Source.objects.exclude(provider__in=list(PROVIDERS)):
        yield Cause(source.name, now, source_id=source.pk, details={"provider": source.provider})


def set_aside(now: datetime) -> Iterator[Cause]:
    groups = SetAside.objects.values_list("source").annotate(Count("pk"), Min("delivery__received_at"), Max("pk"))
    for source, count, first, last in groups:
        yield Cause(str(source), first, str(last), source, details={"count": count})


def unchecked(now: datetime) -> Iterator[Cause]:
    """Anybody can send what a plug-in fails on, so a dismissal lasts until there are many more."""
    held = Delivery.objects.filter(REFUSED, verdict=Verdict.ERROR)
    for source, count, first in held.values_list("source").annotate(Count("pk"), Min("received_at")):
        yield Cause(str(source), first, source_id=source, details={"count": count}, size=count.bit_length())
