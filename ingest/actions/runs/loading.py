"""What a child needs to make an attempt. The dispatcher only fetches it; the child makes objects of it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.prepared import Prepared
from ingest.rules import content, handling
from ingest.rules.handling import Subject
from ingest.rules.keys import superseded

_RUN = """
SELECT run.id, run.event_id, run.change_id, handler.id, handler.name, handler.subject, handler.retries,
       handler.timeout, run.retries_used, starts_with(run.error, 'Interrupted'),
       source.name, handler.failing_since IS NOT NULL,
       destination.url, array_remove(ARRAY[secret, CASE WHEN old_secret_until > now() THEN old_secret END], NULL), {}
FROM (SELECT * FROM ingest_run WHERE id = ANY($1) OFFSET 0) AS run
JOIN ingest_handler AS handler ON handler.id = run.handler_id
JOIN ingest_source AS source ON source.id = run.source_id
LEFT JOIN ingest_destination AS destination ON destination.handler_id = handler.id
"""
_RUN_COLUMNS = 14

_LOAD = {
    Subject.EVENTS: Prepared(
        "load_event_runs",
        ["bigint[]"],
        _RUN.format("""
       event.type, event.external_id, event.fingerprint::text, event.provider_event_id, event.movement_key::text,
       event.stored_facts::text, event.received_at, COALESCE(event.part, delivery.body),
       payment.id, payment.kind, payment.direction, payment.state, payment.dispute, payment.flags,
       payment.external_id, payment.end_to_end_id, payment.currency,
       payment.amount, payment.fee, payment.returned, payment.net, payment.blocked, payment.deadline""")
        + """
CROSS JOIN LATERAL (SELECT * FROM ingest_event WHERE id = run.event_id OFFSET 0) AS event
CROSS JOIN LATERAL (SELECT body FROM ingest_delivery WHERE id = event.delivery_id OFFSET 0) AS delivery
LEFT JOIN LATERAL (SELECT * FROM ingest_payment WHERE id = event.payment_id OFFSET 0) AS payment ON true""",
    ),
    Subject.CHANGES: Prepared(
        "load_change_runs",
        ["bigint[]"],
        _RUN.format(", ".join(f'change."{field.column}"' for field in Change._meta.fields))
        + "CROSS JOIN LATERAL (SELECT * FROM ingest_change WHERE id = run.change_id OFFSET 0) AS change",
    ),
}


@dataclass(frozen=True)
class Claim:
    """One attempt of a run, which the database already shows as running."""

    attempt: int
    before: str  # JSON of what the claim overwrote, to put the run back if it is not begun.
    run_id: int
    event_id: int | None
    change_id: int | None
    handler_id: int
    handler: str
    handler_subject: str  # As it is registered now. A run from before the handler moved has the other.
    retries: int
    timeout: float
    retries_used: int
    interrupted: bool  # Its last attempt was.
    source: str
    failing: bool  # Its destination's last attempt failed.
    encrypted_url: str | None
    encrypted_secrets: list[str]
    columns: Sequence[Any]  # Of its change, or of its event and payment.

    @property
    def subject(self) -> Subject:
        return Subject.EVENTS if self.event_id else Subject.CHANGES

    def open(self) -> tuple[handling.Event | handling.Change, datetime]:
        """What the handler is given, and when it happened."""
        if self.event_id:
            return self._event(self.event_id)
        change = Change.from_db(None, [], self.columns)
        return change.public(
            self.source, handling.change_run_key(str(change.key), self.handler), self.attempt
        ), change.at

    def _event(self, pk: int) -> tuple[handling.Event, datetime]:
        type, external_id, fingerprint, provider_id, movement_key, facts, received_at, body, *rest = self.columns
        stored = Event(fingerprint=fingerprint, provider_event_id=provider_id, stored_facts=json.loads(facts))
        payment = _payment(self.source, *rest) if rest[0] else None
        event = handling.Event(
            id=pk,
            type=type,
            source=self.source,
            external_id=external_id,
            data=content.payload(body) or {},
            payment=payment,
            superseded=payment is not None and superseded(stored.facts, payment.state, payment.dispute),
            idempotency_key=stored.idempotency_key(self.handler),
            movement_key=movement_key,
            attempt=self.attempt,
        )
        return event, stored.facts.at or received_at


def load(subject: Subject, attempts: Mapping[int, tuple[int, str]]) -> list[Claim]:
    """`attempts` has each claim's `attempt` and `before`, by the run's id."""
    rows = _LOAD[subject](list(attempts)) if attempts else []
    return [Claim(*attempts[row[0]], *row[:_RUN_COLUMNS], columns=row[_RUN_COLUMNS:]) for row in rows]  # type: ignore[misc]


def _payment(source: str, pk: int, *columns: Any) -> handling.Payment:
    values: list[Any] = [
        handling.tidy(value) if isinstance(value, Decimal) else tuple(value) if isinstance(value, list) else value
        for value in columns
    ]
    return handling.Payment(pk, source, *values)
