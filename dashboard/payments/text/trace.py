"""All that is known of one payment, in a fixed number of queries."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Count, Prefetch, Q

from ingest.models.events import Event, Reading
from ingest.models.payments import Movement, Note, Outcome, Payment
from ingest.models.runs import GIVEN_UP, Run
from ingest.rules.facts import RETURNS, UNDECIDED, Effect, State
from ingest.rules.lifecycle import Entry
from ingest.rules.path import Step, path_of

MOST_EVENTS = 200  # A request for money can have thousands.
MOST_DELIVERIES = 10
MOST_ATTEMPTS = 10
USUAL_DEFENCE = timedelta(days=2)  # The least that providers give.


@dataclass
class Trace:
    payment: Payment
    now: datetime

    @cached_property
    def entries(self) -> list[Entry]:
        return [event.entry for event in Event.objects.trace(self.payment)]

    @cached_property
    def events(self) -> list[Event]:
        """The latest events, with their deliveries and runs. Those of a QR charge are the first to be left out."""
        ranked = sorted(self.entries, key=lambda entry: (entry.facts.effect != Effect.REQUEST, entry.id))
        readings = Reading.objects.select_related("delivery").defer("delivery__body").order_by("delivery_id")
        events = Event.objects.filter(pk__in=[entry.id for entry in ranked[-MOST_EVENTS:]])
        loaded = events.annotate(deliveries=Count("readings")).prefetch_related(
            Prefetch("readings", readings[:MOST_DELIVERIES], to_attr="first_readings"),
            Prefetch("runs", Run.objects.select_related("handler").order_by("id")),
        )
        return sorted(loaded, key=lambda event: (event.entry.at, event.pk))

    @cached_property
    def repeated_returns(self) -> set[int]:
        """The events that announce a return for the second time."""
        returns = [event for event in self.events if event.movement_key and event.facts.effect in RETURNS]
        first = {event.movement_key: event.pk for event in reversed(returns)}
        return {event.pk for event in returns} - set(first.values())

    @property
    def events_left_out(self) -> int:
        return len(self.entries) - len(self.events)

    @cached_property
    def path(self) -> list[Step]:
        # A request only leads up to the payment that answers it. Its own ending is not the payment's.
        entries = [
            entry
            for entry in self.entries
            if self.payment.is_request or entry.facts.effect != Effect.REQUEST or entry.facts.state == State.CREATED
        ]
        return path_of(entries, State(self.payment.state), self.payment.changed_at, self.now)

    @cached_property
    def ids(self) -> list[tuple[str, str]]:
        """The provider's ids, each with the name of its field."""
        fields = {value: name for entry in reversed(self.entries) for name, value in entry.facts.ids.items()}
        return sorted((name, value) for value, name in fields.items())

    @cached_property
    def documents(self) -> list[str]:
        return sorted({document for entry in self.entries for document in entry.facts.documents})

    @cached_property
    def movements(self) -> list[Movement]:
        return list(self.payment.movements.order_by("at", "id"))

    @cached_property
    def failed_runs(self) -> list[Run]:
        return self._runs(GIVEN_UP)

    @cached_property
    def retrying_runs(self) -> list[Run]:
        return self._runs(Q(status="retrying"))

    def _runs(self, which: Q) -> list[Run]:
        runs = Run.objects.filter(which, event__in=[entry.id for entry in self.entries])
        return list(runs.select_related("handler").order_by("id"))

    @cached_property
    def attempts(self) -> list[Payment]:
        """The latest other payments under its external_id, in any source."""
        if not self.payment.external_id:
            return []
        others = Payment.objects.filter(external_id=self.payment.external_id).exclude(pk=self.payment.pk)
        return list(others.select_related("source").order_by("-id")[:MOST_ATTEMPTS])

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return list(self.payment.outcomes.select_related("author").order_by("id"))

    @cached_property
    def notes(self) -> list[Note]:
        rows = Payment.with_merged.filter(Q(pk=self.payment.pk) | Q(merged_into=self.payment))
        return list(Note.objects.filter(payment__in=list(rows)).select_related("author").order_by("id"))

    @cached_property
    def dispute_reason(self) -> str:
        return next((entry.facts.reason for entry in self.entries if entry.facts.dispute and entry.facts.reason), "")

    @property
    def is_disputed(self) -> bool:
        return self.payment.dispute in UNDECIDED

    @property
    def deadline(self) -> datetime | None:
        """The provider's deadline for the defence, or else an estimate."""
        return self.payment.deadline or (self.payment.disputed_at and self.payment.disputed_at + USUAL_DEFENCE)
