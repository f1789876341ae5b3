"""Puts a source away: archives one that has a history, and removes one that has none."""

import time
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import ProtectedError
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.models.attention import Item
from ingest.models.reconciliations import Reconciliation
from ingest.models.sources import Source, newest_first

DRAIN_SECONDS = 5  # The endpoint trusts its copy of the sources for 1.5 s, and gives a commit 3 s.
LONGEST_OFFLINE = timedelta(minutes=1)  # If the process dies while removing, the source comes back.


@transaction.atomic
def archive(actor: Actor, source: Source, now: datetime) -> None:
    """An archived source still receives, since a return or a dispute can come months after the last payment."""
    if Source.objects.filter(pk=source.pk, archived_at=None).update(archived_at=now):
        record(actor, "source.archive", source)


@transaction.atomic
def unarchive(actor: Actor, source: Source) -> None:
    if Source.objects.filter(pk=source.pk).exclude(archived_at=None).update(archived_at=None):
        record(actor, "source.unarchive", source)


def is_unused(source: Source) -> bool:
    has_deliveries = newest_first(source.deliveries.all(), source).values("pk").first()
    return not (
        has_deliveries or source.expectations.exists() or Reconciliation.objects.filter(sources=source).exists()
    )


def remove(actor: Actor, source: Source) -> None:
    """Closes the URL first and waits, so that no delivery is answered 200 for a source that then disappears."""
    used = ActionError(_("This source has deliveries or other records, so it cannot be removed. Archive it instead."))
    if not is_unused(source):
        raise used
    row = Source.objects.filter(pk=source.pk)
    row.update(offline_until=Now() + LONGEST_OFFLINE)
    try:
        time.sleep(DRAIN_SECONDS)
        with transaction.atomic():
            if not row.select_for_update().exists():
                return
            if not is_unused(source):
                raise used
            record(actor, "source.remove", source, provider=source.provider)
            Item.objects.filter(source=source).delete()
            for own in (source.secrets, source.rebuilds, source.recoveries, source.quarantines, source.tallies):
                own.all().delete()
            row.delete()
    except ProtectedError:
        raise used from None
    finally:
        row.update(offline_until=None)
