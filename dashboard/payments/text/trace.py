"""All that is known of one payment, in a fixed number of queries."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from hashlib import sha256

from django.db.models import Count, Prefetch, QuerySet
from django.utils.translation import gettext

from dashboard.common.masking import Masker
from dashboard.payments.text.attempts import Sibling, comparable_payments, most_relevant_sibling, parties
from dashboard.payments.text.wording import DISPUTES, situation
from ingest.actions import outcomes
from ingest.actions.disputes import assignment_of
from ingest.models.disputes import Assignment
from ingest.models.events import AnyReading, Event
from ingest.models.expectations import Expectation, UnannouncedPayout
from ingest.models.payments import Note, Outcome, Payment, row_ids_of
from ingest.models.proposals import WAITING, Proposal
from ingest.models.runs import GIVEN_UP, Run, RunStatus, of_payment
from ingest.rules.disputes import USUAL_DEFENCE, Case, disputes_of
from ingest.rules.expectations import Status
from ingest.rules.facts import MIRRORS, PAID, RETURNS, UNDECIDED, Direction, Effect, Entry, Facts, Flag, State
from ingest.rules.lifecycle import Conflict
from ingest.rules.origins import Origin
from ingest.rules.parties import COUNTERPARTY, Party, Side, values_by_path
from ingest.rules.path import Step, path_of
from ingest.rules.returns import Return, returns_of
from ingest.rules.timeline import in_order

MOST_EVENTS = 200  # A request for money can have thousands.
MOST_DELIVERIES = 10
MOST_ATTEMPTS = 10
MOST_REASONS = 10


@dataclass
class Trace:
    payment: Payment
    now: datetime
    masker: Masker = field(default_factory=Masker)

    @cached_property
    def entries(self) -> list[Entry]:
        return [event.entry for event in Event.objects.trace(self.payment)]

    @cached_property
    def events(self) -> list[Event]:
        """The latest events, with their deliveries and runs. Those of a QR charge are the first to be left out."""
        ranked = sorted(self.entries, key=lambda entry: (entry.facts.effect != Effect.REQUEST, entry.id))
        readings = AnyReading.objects.select_related("delivery").defer("delivery__body").order_by("delivery_id")
        events = Event.objects.filter(pk__in=[entry.id for entry in ranked[-MOST_EVENTS:]])
        loaded = events.annotate(deliveries=Count("readings")).prefetch_related(
            Prefetch("readings", readings[:MOST_DELIVERIES], to_attr="first_readings"),
            Prefetch("runs", Run.objects.select_related("handler").order_by("id")),
        )
        by_id = {event.pk: event for event in loaded}
        return [by_id[entry.id] for entry in in_order([event.entry for event in by_id.values()])]

    @cached_property
    def timeline(self) -> list[tuple[Event | None, Outcome | None]]:
        """Events and outcomes by hand together, in the order in which they happened."""
        items: list[tuple[Event | None, Outcome | None]] = [(event, None) for event in self.events]
        items += [(None, outcome) for outcome in self.outcomes]
        entries: list[Entry] = [replace(event.entry, id=place) for place, event in enumerate(self.events)]
        entries += [
            Entry(place, Facts(state=State(outcome.state), at=outcome.at), outcome.at)
            for place, outcome in enumerate(self.outcomes, len(entries))
        ]
        return [items[entry.id] for entry in in_order(entries)]

    @cached_property
    def reasons(self) -> dict[int, str]:
        """Each event's reason. Where its facts hold the provider's free text, the code from its body goes first."""
        reasons = {entry.id: entry.facts.reason for entry in self.entries if entry.facts.reason}
        dialect = self.payment.source.dialect
        for event in Event.objects.filter(pk__in=list(reasons)[-MOST_REASONS:]).select_related("delivery"):
            paths = values_by_path(event.payload, dialect, "reason")
            codes = [code for path in paths if path.lower().endswith("code") for code in paths[path]]
            if codes and not event.facts.reason.startswith(codes[0]):
                reasons[event.pk] = f"{codes[0]}: {event.facts.reason}"
        return reasons

    @cached_property
    def reason(self) -> str:
        given = self.payment.reason
        alike = [self.reasons[entry.id] for entry in self.entries if given and entry.facts.reason == given]
        return max(alike, key=len, default=given)

    @cached_property
    def repeated_returns(self) -> set[int]:
        """The events that announce a return for the second time."""
        returns = [event for event in self.events if event.movement_key and event.facts.effect in RETURNS]
        first = {event.movement_key: event.pk for event in reversed(returns)}
        return {event.pk for event in returns} - set(first.values())

    @property
    def dispute_procedure(self) -> str:
        """A PIX, which has an end-to-end id, is disputed through MED."""
        return "MED" if self.payment.end_to_end_id else gettext("chargeback")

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
        entries = [entry for entry in entries if entry.facts.origin != Origin.HAND]  # It is no step of the provider's.
        if self.payment.conflict == Conflict.OUTCOME_DENIED:  # Both endings are drawn, as in any other conflict.
            entries.append(self.outcomes[-1].recorded.entry(Direction(self.payment.direction)))
        routes = self.payment.source.rules.routes
        return path_of(entries, routes, State(self.payment.state), self.payment.changed_at, self.now)

    @cached_property
    def ids(self) -> list[tuple[str, str]]:
        """The provider's ids, each with the name of its field."""
        fields = {value: name for entry in reversed(self.entries) for name, value in entry.facts.ids.items()}
        return sorted((name, value) for value, name in fields.items())

    @cached_property
    def parties(self) -> dict[Side, Party]:
        return parties([self.payment])[self.payment.pk]

    @cached_property
    def other_documents(self) -> list[str]:
        """The document numbers that only a return, a dispute or a request gave, whose owner is not known."""
        known = {document for party in self.parties.values() for document in party.documents}
        return sorted({document for entry in self.entries for document in entry.facts.documents} - known)

    @property
    def counterparty(self) -> Party:
        return self.parties[COUNTERPARTY[self.payment.direction]]

    @cached_property
    def sibling(self) -> Sibling | None:
        """The other attempt that matters most, while someone might try this payment again."""
        if self.payment.state in (State.SETTLED, State.CONFLICT) or not self.attempts:
            return None
        return most_relevant_sibling(self.payment, self.counterparty)

    @cached_property
    def only_shares_its_id(self) -> bool:
        """Whether every other payout that was paid under its external_id is known to have gone to someone else."""
        if self.payment.direction != Direction.OUT or not self.counterparty.documents:
            return False
        paid = comparable_payments(self.payment, self.counterparty, PAID)
        return bool(paid) and all(self.counterparty.is_same(party) is False for _, party in paid)

    @cached_property
    def returns(self) -> list[Return]:
        announced = returns_of(self.entries, disputes_of(self.entries))
        counted = self.outcomes[-1].recorded.returns(announced) if self.outcomes else announced
        return sorted(counted, key=lambda one: one.at)

    @cached_property
    def failed_runs(self) -> list[Run]:
        return list(self._runs().filter(GIVEN_UP))

    @cached_property
    def retrying_runs(self) -> list[Run]:
        return list(self._runs().filter(status=RunStatus.RETRYING))

    def _runs(self) -> QuerySet[Run]:
        runs = Run.objects.filter(of_payment(self.payment.pk))
        return runs.select_related("handler").order_by("id")

    @cached_property
    def attempts(self) -> list[Payment]:
        """The latest other payments under its external_id, in any source."""
        if not self.payment.external_id:
            return []
        others = Payment.objects.filter(external_id=self.payment.external_id).exclude(pk=self.payment.pk)
        return list(others.select_related("source").order_by("-id")[:MOST_ATTEMPTS])

    @cached_property
    def unmet(self) -> Expectation | None:
        """The expectation from which it differs."""
        if not (self.is_paid and self.payment.external_id):
            return None
        named = Expectation.objects.filter(external_id=self.payment.external_id, payment=self.payment)
        return named.filter(stored_status=Status.DIFFERS).select_related("source", "payment").first()

    @cached_property
    def is_unannounced(self) -> bool:
        marks = UnannouncedPayout.objects.filter(payment=self.payment)
        return bool(self.payment.source.expects_payouts_since) and marks.exists()

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return list(self.payment.outcomes.select_related("author", "proposal__decided_by").order_by("id"))

    @cached_property
    def notes(self) -> list[Note]:
        return list(
            Note.objects.filter(payment__in=row_ids_of(self.payment.pk)).select_related("author").order_by("id")
        )

    @cached_property
    def waiting(self) -> Proposal | None:
        return outcomes.proposals_of(self.payment).filter(WAITING).first()

    @cached_property
    def is_waiting_outdated(self) -> bool:
        return bool(self.waiting and self.waiting.version != outcomes.version_of(self.payment))

    @cached_property
    def disputes(self) -> list[tuple[Case, str, str]]:
        """Oldest first, each with its stage in words and its reason."""
        return [
            (case, DISPUTES[case.stage], next((entry.facts.reason for entry in case.entries if entry.facts.reason), ""))
            for case in disputes_of(self.entries)
        ]

    @cached_property
    def assignment(self) -> Assignment | None:
        return assignment_of(self.payment)

    @cached_property
    def version(self) -> str:
        """A digest that changes with anything that the page says, other than how long ago it happened."""
        sibling = self.sibling
        parts = [
            [getattr(self.payment, column.attname) for column in Payment._meta.concrete_fields],
            situation(self.payment, self.now),
            bool(self.deadline and self.deadline < self.now),
            sibling and (sibling.relation, sibling.payment.pk),
            [(other.pk, other.state, other.amount) for other in self.attempts],
            [entry.id for entry in self.entries],
            list(self._runs().values_list("status", "handled_at")),
            [row and row.pk for row in (*self.outcomes, self.waiting, self.unmet)],
            self.is_unannounced,
        ]
        return sha256(repr(parts).encode()).hexdigest()[:16]

    @property
    def is_paid(self) -> bool:
        return self.payment.state in PAID

    @property
    def has_receipt(self) -> bool:
        payment = self.payment
        is_known = payment.net is not None and Flag.INCOMPLETE not in payment.flags
        return self.is_paid and is_known and payment.kind not in MIRRORS and not self.waiting

    @property
    def is_settlement_dated(self) -> bool:
        """Whether an event or an outcome stated the time. Otherwise `settled_at` is when the webhook came."""
        stated = [outcome.at for outcome in self.outcomes] + [entry.facts.at for entry in self.entries]
        return self.payment.settled_at in stated

    @property
    def is_disputed(self) -> bool:
        return self.payment.dispute in UNDECIDED

    @property
    def deadline(self) -> datetime | None:
        """The provider's deadline for the defence, or else an estimate."""
        return self.payment.deadline or (self.payment.disputed_at and self.payment.disputed_at + USUAL_DEFENCE)
