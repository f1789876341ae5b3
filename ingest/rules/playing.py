"""Reads bodies into events, payments and changes, as the inbox does, with no database."""

from dataclasses import dataclass, field
from datetime import datetime
from itertools import count, islice

from ingest.rules import content, journal
from ingest.rules.batch import PaymentBatch, PlacedEvent, StoredPayment
from ingest.rules.changes import Origin, Posting
from ingest.rules.duplicates import Duplicate, Seen
from ingest.rules.handling import Change, Event, Payment, pack_payment, tidy, unpack_payment
from ingest.rules.keys import superseded
from ingest.rules.messages import MOST_EVENTS, Message, open_body
from ingest.rules.planning import plan
from ingest.rules.providers.base import Provider
from ingest.rules.signatures import Headers


@dataclass
class Played:
    """What handlers would have been given, in order, and the payments as they are at the end."""

    events: list[Event] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    payments: list[Payment] = field(default_factory=list)


def _as_stored(payment: Payment) -> Payment:
    """With its amounts spelt as handlers get them."""
    return unpack_payment(pack_payment(payment), payment.id, payment.source)


class Player:
    """The inbox, with one batch in place of the database."""

    def __init__(self, source: str, provider: Provider) -> None:
        self.batch = PaymentBatch(source, provider, {})
        self.dialect = self.batch.provider.dialect()
        self.played, self.seen = Played(), Seen()
        self.doubtful = 0  # How many doubtful duplicates came.
        self.event_ids, self.payment_ids = count(1), count(1)
        self.change_ids: dict[str | None, int] = {}

    def read(self, body: bytes, headers: Headers, now: datetime) -> None:
        messages = open_body(self.batch.provider, self.batch.source, self.dialect, headers, body)
        if messages is None:
            raise ValueError(f"A body can hold at most {MOST_EVENTS} events.")
        for message in messages:
            self._take(message, message.part or body, now)

    def _take(self, message: Message, body: bytes, now: datetime) -> None:
        batch = self.batch
        if message.error:
            raise message.error
        if found := self.seen.find(message):
            self.doubtful += found[1] != Duplicate.PLAIN
            return
        event = PlacedEvent(next(self.event_ids), message.facts, now, needs_key=True)
        self.seen.add(event.id, message.fingerprint, message.event_id)
        batch.arrivals = {event.id: event}
        planned = plan(batch, lambda how_many: list(islice(self.payment_ids, how_many)))
        for posting, payment in journal.post(batch, planned, self.dialect.zone):
            batch.posted.append(posting)
            self.played.changes.append(self._change(posting, payment, now))

        batch.stored = planned.events
        batch.rows |= {pk: batch.rows[pk]._replace(merged_into_id=to) for pk, to in planned.retired.items()}
        payments = {}
        for one in planned.payments:
            folded = one.folded
            batch.rows[one.id] = StoredPayment(one.id, one.answered_by, folded.kind, folded.state, None, [])
            if not one.answered_by:
                payments[one.id] = _as_stored(one.public(batch.source, batch.provider.currency))
        self.played.payments = [payments[pk] for pk in sorted(payments)]
        if message.facts.type:  # An unreadable event reaches no handler.
            event = planned.events[event.id]
            self.played.events.append(self._event(event, message, body, payments.get(event.payment_id or 0)))

    def _event(self, event: PlacedEvent, message: Message, body: bytes, payment: Payment | None) -> Event:
        return Event(
            id=event.id,
            type=event.facts.type,
            source=self.batch.source,
            external_id=event.facts.external_id or None,
            data=content.payload(body) or {},
            payment=payment,
            superseded=payment is not None and superseded(event.facts, payment.state, payment.dispute),
            idempotency_key=content.digest("played", message.fingerprint),
            movement_key=event.movement_key,
            attempt=1,
        )

    def _change(self, posting: Posting, payment: Payment, now: datetime) -> Change:
        self.change_ids[posting.key] = len(self.change_ids) + 1
        return Change(
            id=self.change_ids[posting.key],
            key=posting.key,
            type=str(posting.type),
            origin=str(Origin.WEBHOOK),
            source=self.batch.source,
            payment_id=posting.payment_id,
            external_id=posting.place.external_id,
            currency=posting.place.currency,
            net=tidy(posting.figures.net),
            **{name: tidy(value) for name, value in posting.figures._asdict().items()},
            at=posting.at,
            day=posting.place.happened_on,
            recorded_at=now,
            corrects=self.change_ids.get(posting.corrects),
            payment=_as_stored(payment),
            idempotency_key=content.digest("played", posting.key),
            attempt=1,
        )
