"""Marks a reference, or all of a source's, as meant to be paid many times, and brings the stored flags into line."""

from collections import Counter
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from ingest.actions import audit, projection
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.projection import namesakes
from ingest.actions.reasons import required_reason
from ingest.actions.waking import wake
from ingest.models import bulk
from ingest.models.marks import PaidManyTimes
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.batch import StoredPayment
from ingest.rules.facts import Flag
from ingest.rules.paid_twice import reference_paid

BATCH = 500


def mark(actor: Actor, source: Source, kind: str, external_id: str, reason: str, now: datetime) -> None:
    """An empty `external_id` stands for all. A job clears the flags that the first batch leaves."""
    reason = required_reason(reason)
    if kind not in source.rules.paid_once:
        raise ActionError(_("Payments of this kind are never flagged as paid twice."))
    with projection.writing(source):
        terms: dict[str, Any] = {"kind": kind, "external_id": external_id}
        if not source.paid_many_times.filter(**terms, in_force=True).exists():
            given = {"in_force": True, "after_id": 0, "author": actor.name[:200], "marked_at": now}
            row, _created = source.paid_many_times.update_or_create(**terms, defaults=given)
            audit.record(actor, "source.mark_paid_many_times", source, reason, **terms)
            step(row, now)
            wake()


def withdraw(actor: Actor, row: PaidManyTimes, now: datetime) -> None:
    with projection.writing(row.source):
        if PaidManyTimes.objects.filter(pk=row.pk, in_force=True).update(in_force=False, after_id=0):
            audit.record(actor, "source.unmark_paid_many_times", row.source, kind=row.kind, external_id=row.external_id)
            step(row, now)
            wake()


def covering(source: Any, kind: Any, external_id: Any) -> QuerySet[PaidManyTimes]:
    """The marks in force for a reference. Each argument may be an expression."""
    marks = PaidManyTimes.objects.filter(source=source, kind=kind, in_force=True)
    return marks.filter(Q(external_id=external_id) | Q(external_id=""))


def unfinished() -> QuerySet[PaidManyTimes]:
    return PaidManyTimes.objects.filter(after_id__isnull=False)


def step(row: PaidManyTimes, now: datetime) -> bool:
    """Correct the flags of the next batch. Returns whether more is left."""
    source = row.source
    with projection.writing(source):
        if not (current := unfinished().filter(pk=row.pk).first()):
            return False
        left = source.payments.filter(kind=current.kind, pk__gt=current.after_id or 0)
        if current.external_id:
            left = left.filter(external_id=current.external_id)
        if current.in_force:
            left = left.filter(flags__contains=[Flag.PAID_TWICE])
        batch = [StoredPayment(*one) for one in left.order_by("pk").values_list(*StoredPayment._fields)[:BATCH]]
        _correct(source, batch)
        current.after_id = batch[-1].id if len(batch) == BATCH else None
        if current.after_id or current.in_force:
            current.save(update_fields=["after_id"])
        else:
            current.delete()
    return current.after_id is not None


def _correct(source: Source, payments: list[StoredPayment]) -> None:
    references = {one.id: reference for one in payments if (reference := reference_paid(one, source.rules.paid_once))}
    found = namesakes.find(source, (), set(references.values()))
    paid = Counter((one.kind, one.external_id or "") for one in found.payments)
    twice = {reference for reference, count in paid.items() if count > 1}.difference(found.paid_many_times)
    wrong = [one for one in payments if (references.get(one.id) in twice) != (Flag.PAID_TWICE in one.flags)]
    bulk.update(Payment, [{"id": one.id, "flags": sorted({*one.flags} ^ {Flag.PAID_TWICE})} for one in wrong])
