"""Loads everything that a batch of events can change, in a fixed number of queries."""

from collections.abc import Collection, Iterable, Sequence

from django.db.models import Q

from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.payments import Identity, Outcome, Payment
from ingest.models.sources import Source
from ingest.rules import identity
from ingest.rules.batch import PaymentBatch, PlacedEvent, StoredPayment
from ingest.rules.changes import ChangeType, Figures, Place, Posting
from ingest.rules.content import digest
from ingest.rules.facts import Effect


class Loader:
    def __init__(self, source: Source, arrivals: Sequence[PlacedEvent], payment_ids: Collection[int] = ()) -> None:
        self.source = source
        self.batch = batch = PaymentBatch(source.name, source.rules, {event.id: event for event in arrivals})
        self.row_ids: set[int] = set()  # Those whose events are loaded.

        joined = self._owners(key for event in arrivals for key in event.facts.keys)
        self._events({*payment_ids, *joined, *(event.row_id for event in arrivals if event.row_id)})
        # A merged row that its ids bring back takes its changes out of its successor's sum.
        empty = self.row_ids - {event.row_id for event in batch.stored.values()}
        self._events(set(Payment.objects.filter(merged__id__any=empty).values_list("id", flat=True)))
        if source.rules.returns_by_request:  # Which payment such a return joins depends on all the request's answers.
            requests = self._digests({event.facts.answers for event in batch.events} - {""})
            self._events(set(Payment.objects.filter(answers__any=requests).values_list("id", flat=True)))
        self._events(self._owners(event.facts.answers for event in (*arrivals, *batch.stored.values())))
        self._events(self._answers_with_another_external_id())
        rows = Payment.with_merged.filter(Q(id__any=self.row_ids) | Q(merged_into_id__any=self.row_ids))
        batch.rows = {row[0]: StoredPayment(*row) for row in rows.values_list(*StoredPayment._fields)}
        outcomes = Outcome.objects.filter(payment_id__any=self.row_ids).order_by("id")
        batch.outcomes = {outcome.pk: (outcome.payment_id, outcome.recorded) for outcome in outcomes}
        self._posted()
        self._namesakes()
        self._first_answers()

    def _digests(self, keys: Iterable[str]) -> dict[str, str]:
        return {digest(self.source.name, key): key for key in keys}

    def _owners(self, keys: Iterable[str]) -> set[int]:
        wanted = self._digests({key for key in keys if key and key not in self.batch.owners})
        found = {wanted[str(key)]: owner for key, owner in Identity.objects.filter(key__any=wanted).values_list()}
        self.batch.owners |= dict.fromkeys(wanted.values()) | found
        return set(found.values())

    def _events(self, row_ids: set[int]) -> None:
        row_ids -= self.row_ids
        self.row_ids |= row_ids
        events = Event.objects.filter(Q(payment_id__any=row_ids, request=None) | Q(request_id__any=row_ids))
        for pk, received_at, key, payment_id, request_id, *facts in events.values_list(
            "id", "received_at", "movement_key", "payment_id", "request_id", *Event.FACT_FIELDS
        ):
            place = str(key) if key else None, payment_id, request_id
            self.batch.stored[pk] = PlacedEvent(pk, Event.facts_from(*facts), received_at, *place)

    def _answers_with_another_external_id(self) -> set[int]:
        """A QR code can have thousands of answers, so those that inherit nothing new are left alone."""
        batch = self.batch
        versions = [*batch.arrivals.values(), *(batch.stored[pk] for pk in batch.arrivals if pk in batch.stored)]
        changed = identity.keys(event for event in versions if event.facts.effect == Effect.REQUEST)
        if not changed:
            return set()
        for request in identity.group(event for event in batch.events if event.facts.effect == Effect.REQUEST):
            if (keys := identity.keys(request)) & changed:
                changed |= keys
        wanted, inherited = self._digests(changed), batch.inherited_external_ids()
        answers = Payment.objects.filter(answers__any=wanted).values_list("id", "answers", "external_id")
        return {pk for pk, key, external_id in answers if external_id != inherited.get(wanted[str(key)])}

    def _posted(self) -> None:
        changes = Change.objects.filter(payment_id__any=self.batch.rows)
        changes = changes.filter(Q(movement__isnull=False) | Q(type=ChangeType.CONFLICTED))
        head = ("id", "payment_id", "key", "corrects_id", "type", "movement", "at")
        rows = sorted(changes.values_list(*head, *Place._fields, *Figures._fields))
        corrected = Change.objects.filter(id__any={row[3] for row in rows} - {None}).values_list("id", "key")
        keys = {pk: str(key) for pk, key in corrected}
        self.batch.posted = [
            Posting(payment_id, str(key), keys.get(corrects), type, movement, at, Place(*rest[:5]), Figures(*rest[5:]))
            for _, payment_id, key, corrects, type, movement, at, *rest in rows
        ]

    def _namesakes(self) -> None:
        external_ids = {event.facts.external_id for event in self.batch.events}
        external_ids |= {row.external_id or "" for row in self.batch.rows.values()}
        # The query names no source: while statistics lag, PostgreSQL would walk the source's index instead.
        named = Payment.objects.filter(external_id__any=external_ids - {""})
        self.batch.namesakes = [
            StoredPayment(*row)
            for source_id, *row in named.values_list("source", *StoredPayment._fields)
            if source_id == self.source.pk and row[0] not in self.row_ids
        ]

    def _first_answers(self) -> None:
        wanted = self._digests(identity.keys(one for one in self.batch.events if one.facts.effect == Effect.REQUEST))
        settled = Payment.objects.filter(answers__any=wanted, settled_at__isnull=False).exclude(id__any=self.row_ids)
        first = settled.order_by("answers", "settled_at", "id").distinct("answers")
        for key, settled_at, pk in first.values_list("answers", "settled_at", "id"):
            assert settled_at
            self.batch.first_answers[wanted[str(key)]] = (settled_at, pk)
