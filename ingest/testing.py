"""For the tests of a customer's handlers. docs/handlers.md describes it. It needs no database and no settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count, islice
from random import Random
from typing import Any

from ingest.providers import PROVIDERS, situations
from ingest.rules import content, journal
from ingest.rules.batch import PaymentBatch, PlacedEvent, StoredPayment
from ingest.rules.changes import Origin, Posting
from ingest.rules.duplicates import Seen
from ingest.rules.handling import Change, Event, Payment, pack_payment, tidy, unpack_payment
from ingest.rules.keys import superseded
from ingest.rules.messages import MOST_EVENTS, Message, open_body
from ingest.rules.planning import plan
from ingest.rules.providers.story import Story

__all__ = ["Played", "play", "samples"]

_SAMPLES_START = datetime(2026, 11, 3, 15, tzinfo=UTC)
Body = bytes | Mapping[str, Any]


@dataclass
class Played:
    """What handlers would have been given, in order, and the payments as they are at the end."""

    events: list[Event] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    payments: list[Payment] = field(default_factory=list)


def play(provider_name: str, bodies: Iterable[Body], source: str = "test") -> Played:
    """Read the bodies one at a time, as verified deliveries to a source of this name."""
    player = _Player(source, _known(provider_name))
    for body in bodies:
        player.read(body if isinstance(body, bytes) else content.dump(dict(body)).encode())
    return player.played


def samples(provider_name: str) -> dict[str, list[dict[str, Any]]]:
    """Made-up histories by name, each a list of bodies to `play`. They are the same in every run."""
    histories = {}
    for situation in situations(_known(provider_name)):
        name = situation.tell.__name__
        situation.tell(story := Story(Random(name), Random(f"ids of {name}"), _SAMPLES_START))
        histories[name] = [message.body for message in story.messages]
    return histories


def _known(name: str) -> str:
    if name not in PROVIDERS:
        raise ValueError(f"There is no provider named {name!r}. Use one of: {', '.join(PROVIDERS)}.")
    return name


def _as_stored(payment: Payment) -> Payment:
    """With its amounts spelt as handlers get them."""
    return unpack_payment(pack_payment(payment), payment.id, payment.source)


class _Player:
    """The inbox, with one batch in place of the database."""

    def __init__(self, source: str, provider: str) -> None:
        self.batch = PaymentBatch(source, PROVIDERS[provider], {})
        self.dialect = self.batch.provider.dialect()
        self.played, self.seen = Played(), Seen()
        self.event_ids, self.payment_ids = count(1), count(1)
        self.change_ids: dict[str | None, int] = {}

    def read(self, body: bytes) -> None:
        messages = open_body(self.batch.provider, self.batch.source, self.dialect, {}, body)
        if messages is None:
            raise ValueError(f"A body can hold at most {MOST_EVENTS} events.")
        for message in messages:
            self._take(message, message.part or body)

    def _take(self, message: Message, body: bytes) -> None:
        batch, now = self.batch, datetime.now(UTC)
        if message.error:
            raise message.error
        if self.seen.find(message):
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
