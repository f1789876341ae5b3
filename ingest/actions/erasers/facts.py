"""What was read from the bodies: events' facts, payments' counterparties and reasons, and search terms.

Nothing is folded again, so no state or amount can change.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC

from ingest.actions.erasers.counts import Batch
from ingest.actions.projection.tallying import tallied
from ingest.models import bulk
from ingest.models.events import Event
from ingest.models.payments import LongPayment, Payment, Term
from ingest.models.tallies import PayoutTally
from ingest.rules.blanking import impersonal, is_code
from ingest.rules.persons import ERASED, Person


def erase(batch: Batch, events: Sequence[Event], row_ids: Collection[int]) -> None:
    rows = []
    for event in events:
        stored = Event.columns(batch.source, impersonal(event.facts, batch.person))["stored_facts"]
        rows.append({"id": event.pk, "stored_facts": stored, "erased_at": batch.now})
    bulk.update(Event, rows)
    payments = Payment.with_merged.filter(id__any=row_ids)
    payments.exclude(counterparty="").update(counterparty="")
    Term.objects.filter(payment_id__any=row_ids).exclude(term__startswith="i:").delete()
    LongPayment.objects.filter(payment_id__any=row_ids).delete()  # It holds digests of the facts, and is made again.
    _erase_reasons(batch, events, row_ids)


def _erase_reasons(batch: Batch, events: Sequence[Event], row_ids: Collection[int]) -> None:
    """The overview counts failed payouts by their reason."""
    gone = {event.facts.reason for event in events if impersonal(event.facts, batch.person).reason == ERASED}
    payments = Payment.with_merged.filter(id__any=row_ids).exclude(reason__in=["", ERASED])
    if ids := [pk for pk, reason in payments.values_list("id", "reason") if reason in gone or not is_code(reason, ())]:
        with tallied(ids, ids):
            payments.filter(id__any=ids).update(reason=ERASED)
    if gone or ids:  # A tally stays at 0 after its payout has moved on, and it was of the hour of one of the events.
        hours = {event.entry.at.astimezone(UTC).replace(minute=0, second=0, microsecond=0) for event in events}
        PayoutTally.objects.filter(hour__in=hours, source=batch.source, payouts=0).delete()


def count_kept_ids(person: Person, events: Iterable[Event]) -> int:
    """Payments and events with one of the person's values as an id. Books and wallets are joined on ids, which stay."""

    def ids(event: Event) -> str:
        found = (event.external_id, event.provider_event_id, event.facts.account, *event.facts.ids.values())
        return "\n".join(filter(None, found))

    return len({event.payment_id or -event.pk for event in events if person.is_mentioned_in(ids(event))})
