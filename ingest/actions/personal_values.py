"""Tells masking what the database knows to be personal."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db import connection
from django.db.models import Model, Q, QuerySet
from django.db.models.functions import Length

from ingest.actions.opening import EVENT_BODY
from ingest.models.deliveries import Delivery
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.models.runs import Run
from ingest.rules import content
from ingest.rules.known_values import KnownValues
from ingest.rules.masking import Reader, current_reader, mask_text, masking_for, personal_values
from ingest.rules.messages import open_body
from ingest.rules.persons import mask_names
from ingest.rules.providers.isolation import ProviderFault, guarded
from ingest.rules.providers.personal import declared_values
from ingest.rules.signatures import Verdict
from ingest.scope import unscoped

MOST_EVENTS = 20  # Of one payment.
LONGEST_BODY = 64 * 1024


def new_reader() -> Reader:
    """Knows the documents of every stored payment."""
    return Reader(KnownValues(_stored_terms))


def hidden_in(value: Any, names: bool = True) -> Any:
    """Text or parsed JSON, for a row that cannot be erased: masked, and without the names of any payment's people."""
    if isinstance(value, dict):
        return {key: hidden_in(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [hidden_in(item, names) for item in value]
    if not value or not isinstance(value, str):
        return value
    with masking_for(new_reader()):
        return mask_names(mask_text(value), _stored_terms) if names else mask_text(value)


def learn_about(subject: Model) -> None:
    """For the page of one row: every personal value in its payloads, and in those of its payment."""
    known, event = current_reader().known, subject
    if isinstance(subject, Delivery | Event):
        current_reader().declared |= declared_values(subject.source.rules, content.payload(bytes(subject.body)))
    if isinstance(subject, Delivery):
        if payload := content.payload(bytes(subject.body)):
            known.add(_documents_in(subject))
            known.add(personal_values(payload))
        event = subject.reading.event if hasattr(subject, "reading") else subject
    if isinstance(event, Event):
        related = Q(pk=event.pk) | Q(payment=event.payment_id) if event.payment_id else Q(pk=event.pk)
        _learn(Event.objects.filter(related).order_by("id"), MOST_EVENTS)
    elif isinstance(subject, Payment):
        _learn(Event.objects.filter(payment=subject).order_by("id"), MOST_EVENTS)


def expect_rows(rows: Iterable[Model]) -> None:
    """For a list: one look-up then serves all its rows. A run's error may quote its event's payload."""
    rows = list(rows)
    current_reader().known.expect("\n".join(text for row in rows for text in _texts(row)))
    if failed := [row.event_id for row in rows if isinstance(row, Run) and row.event_id and vars(row).get("error")]:
        _learn(Event.objects.filter(pk__any=failed), len(failed))


def _documents_in(delivery: Delivery) -> list[str]:
    """A delivery that a plug-in has hung on is not given to it again."""
    if delivery.verdict == Verdict.ERROR or hasattr(delivery, "set_aside"):
        return []
    source, body = delivery.source, bytes(delivery.body)
    try:
        messages = guarded(open_body, source.rules, source.name, source.dialect, delivery.headers, body)
    except ProviderFault:
        return []
    return [document for message in messages or () for document in message.facts.documents]


def _learn(events: QuerySet[Event], most: int) -> None:
    known = current_reader().known
    small = events.alias(size=Length(EVENT_BODY)).filter(size__lte=LONGEST_BODY)
    for facts, body in small.values_list("stored_facts", EVENT_BODY)[:most]:
        known.add([*facts.get("documents", ()), *personal_values(content.payload(bytes(body)))])


def _texts(row: Model, depth: int = 2) -> Iterator[str]:
    """Of the row, and of the related rows that were loaded with it."""
    yield from (value for value in vars(row).values() if isinstance(value, str))
    prefetched = [one for value in vars(row).values() if isinstance(value, list) for one in value]
    for related in (*row._state.fields_cache.values(), *prefetched) if depth else ():
        if isinstance(related, Model):
            yield from _texts(related, depth - 1)


@unscoped()
def _stored_terms(terms: set[str]) -> set[str]:
    """One probe for each: a join would read every payment of a document, such as the merchant's own."""
    probes = """
        SELECT wanted FROM unnest(%s::text[]) AS wanted,
        LATERAL (SELECT FROM ingest_term WHERE term = wanted ORDER BY term, payment_id LIMIT 1) AS found
    """
    with connection.cursor() as cursor:
        cursor.execute(probes.strip(), [list(terms)])
        return {term for (term,) in cursor}
