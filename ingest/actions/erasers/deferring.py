"""What must not be erased yet: a payment whose dispute is open, and whatever names a person under a legal hold."""

from collections.abc import Collection, Iterable

from django.db.models import Q, QuerySet

from ingest.models.erasures import Hold
from ingest.models.events import Event
from ingest.models.payments import Identity, Payment
from ingest.models.sources import Source
from ingest.rules.content import digest
from ingest.rules.facts import UNDECIDED
from ingest.rules.persons import Person


def held_people() -> Person | None:
    """All of them, as one."""
    people = [hold.person for hold in Hold.objects.all()]
    values = (
        [one for person in people for one in getattr(person, name)] for name in ("documents", "names", "contacts")
    )
    return Person(*values) if people else None


def events_of(row_ids: Collection[int]) -> QuerySet[Event]:
    """A payment's events include those of the request for money that it answers."""
    return Event.objects.filter(Q(payment_id__any=row_ids) | Q(request_id__any=row_ids))


def rows_of(source: Source, keys: Iterable[str]) -> set[int]:
    """The payments that have one of these ids of the provider's."""
    found = Identity.objects.filter(key__any={digest(source.name, key) for key in keys})
    return set(found.values_list("payment_id", flat=True))


def disputed(row_ids: Collection[int]) -> set[int]:
    is_open = Q(dispute__in=UNDECIDED, is_current=True) | Q(merged_into__dispute__in=UNDECIDED)
    return set(Payment.with_merged.filter(is_open, id__any=row_ids).values_list("id", flat=True))


def held(row_ids: Collection[int]) -> set[int]:
    if not row_ids or not (people := held_people()):
        return set()
    events = [event for event in events_of(row_ids).defer("part") if people.may_be_in(event.facts)]
    return {pk for event in events for pk in (event.payment_id, event.request_id) if pk and pk in row_ids}


def deferred(row_ids: Collection[int]) -> set[int]:
    """Without its provider's code, nothing says which of a body's values its money needs."""
    missing = [source for source in Source.objects.all() if not source.rules.installed] if row_ids else []
    unreadable = Payment.with_merged.filter(id__any=row_ids, source__in=missing).values_list("id", flat=True)
    return disputed(row_ids) | held(row_ids) | set(unreadable)
