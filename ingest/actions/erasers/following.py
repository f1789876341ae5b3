"""What the inbox has just read must bring nothing back that was erased."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from ingest.actions.erasers import deferring, digests
from ingest.actions.erasers.counts import Batch
from ingest.actions.erasers.payments import erase_events
from ingest.models.erasures import Retention
from ingest.models.events import Event
from ingest.models.payments import Term
from ingest.models.sources import Source
from ingest.rules.parties import values_by_path
from ingest.rules.persons import typed_documents
from ingest.rules.terms import id_term
from ingest.scope import unscoped


@unscoped()  # Someone with only some sources may have had it read, and they see no holds or erasures.
def follow(source: Source, delivery_ids: Collection[int], event_ids: Collection[int], now: datetime) -> None:
    """Erases what was just read, if it repeats an erased event or is further evidence of an erased payment."""
    if not source.has_erasures:
        return
    read = list(Event.objects.filter(id__any=event_ids).values_list("id", "payment_id", "request_id", "erased_at"))
    rows = {pk: {request_id or payment_id} for pk, payment_id, request_id, _at in read if payment_id}
    for event in Event.objects.filter(id__any=[row[0] for row in read if not row[1]]):
        rows[event.pk] = _rows_named_by(source, event)
    listed_under = {payment_id for _pk, payment_id, _request_id, _at in read if payment_id}
    erased = _erased_rows(listed_under.union(*rows.values()))
    erased |= {request_id for _pk, payment_id, request_id, _at in read if request_id and payment_id in erased}
    held = deferring.held(erased)
    gone = {pk for pk, _payment_id, _request_id, at in read if (at or rows[pk] & erased) and not rows[pk] & held}
    if gone:
        earlier = deferring.events_of(erased - held).filter(erased_at=None)  # Two payments may have become one.
        events = list(Event.objects.filter(id__any=gone | set(earlier.values_list("id", flat=True))))
        erase_events(Batch(source, now), events, erased - held, just_read=delivery_ids)


@unscoped()
def rewind_retention(source: Source, oldest: datetime, now: datetime) -> None:
    """An imported or recovered delivery may be dated before the point that erasing by age has reached."""
    if oldest < now - timedelta(days=1):
        Retention.objects.filter(source=source, after_time__gte=oldest).update(after_time=oldest, after_id=0)


def _rows_named_by(source: Source, event: Event) -> set[int]:
    """Of an event that joined no payment, because of a problem or an unknown type."""
    if event.known:
        return deferring.rows_of(source, event.facts.keys)
    found = [values_by_path(event.payload, source.dialect, name) for name in ("end_to_end_id", "transaction_id")]
    terms = [id_term(text) for by_path in found for texts in by_path.values() for text in texts]
    return set(Term.objects.filter(term__any=terms, payment__source=source).values_list("payment_id", flat=True))


def _erased_rows(row_ids: Collection[int]) -> set[int]:
    """A payment that answers an erased request is erased with it, unless someone else paid."""
    erased = set(
        deferring.events_of(row_ids).exclude(erased_at=None).values_list("payment_id", "request_id").distinct()
    )
    rows = {request_id or payment_id for payment_id, request_id in erased}
    answers: dict[Any, list[str]] = {payment_id: [] for payment_id, _request_id in erased if payment_id not in rows}
    for event in Event.objects.filter(payment_id__any=answers, request=None).defer("part"):
        answers[event.payment_id] += [bare for one in event.facts.documents for bare in typed_documents(one)]
    return rows | {pk for pk, documents in answers.items() if not documents or digests.erasures_of(documents)}
