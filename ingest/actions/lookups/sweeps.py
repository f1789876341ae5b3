"""Starting and stopping sweeps."""

from datetime import date, datetime

from django.db import transaction
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.lookups.access import access_of
from ingest.actions.waking import wake
from ingest.models.lookups import UNFINISHED, ApiAccess, Sweep
from ingest.models.sources import Source
from ingest.rules.troubles import Trouble

MOST_DAYS = 366


def start(actor: Actor, source: Source, first: date, last: date, now: datetime) -> Sweep:
    """A sweep of the same days that someone else has under way is shared."""
    access = access_of(source)
    if first > last:
        raise ActionError(_("The first day is after the last."))
    if last > source.day_of(now):
        raise ActionError(_("%(day)s has not begun in %(zone)s.") % {"day": last, "zone": source.time_zone})
    if (last - first).days >= MOST_DAYS:
        raise ActionError(_("A sweep can cover at most %(limit)d days.") % {"limit": MOST_DAYS})
    with transaction.atomic():
        ApiAccess.objects.select_for_update().filter(pk=access.pk).exists()
        same = source.sweeps.filter(UNFINISHED, first_day=first, last_day=last, requested_by__isnull=False)
        sweep = same.first() or create(source, first, last, now, actor.name[:200])
        record(actor, "sweep.start", source, sweep=sweep.pk, since=first, until=last)
    return sweep


def create(source: Source, first: date, last: date, now: datetime, requested_by: str | None = None) -> Sweep:
    wake()
    days = {"first_day": first, "next_day": first, "last_day": last, "time_zone": source.time_zone}
    return source.sweeps.create(requested_by=requested_by, created_at=now, due_at=now, **days)


@transaction.atomic
def stop(actor: Actor, sweep: Sweep, now: datetime) -> None:
    """What it has found is kept, and so are the days that it has checked."""
    if Sweep.objects.filter(UNFINISHED, pk=sweep.pk).update(finished_at=now, trouble=Trouble.STOPPED):
        record(actor, "sweep.stop", sweep.source, sweep=sweep.pk)
