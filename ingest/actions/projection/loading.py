"""Loads everything that a batch of events can change, in a fixed number of queries."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from django.db import connection
from django.db.models import Q

from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.payments import Identity, LongPayment, Outcome, Payment, Term
from ingest.models.sources import Source
from ingest.rules import identity
from ingest.rules.batch import PaymentBatch, PlacedEvent, StoredPayment
from ingest.rules.changes import ChangeType, Figures, Place, Posting
from ingest.rules.content import digest
from ingest.rules.facts import Effect, Flag
from ingest.rules.parts import own_ids
from ingest.rules.terms import id_term

# One probe for each request: DISTINCT ON would read all the answers of a static QR code.
_ANSWERS = """
SELECT key, settled_at, id FROM unnest(%s::text[]) AS key, LATERAL (
    SELECT settled_at, id FROM ingest_payment
    WHERE answers = key::uuid AND settled_at IS NOT NULL AND standing AND id <> ALL(%s::bigint[])
        AND NOT flags && %s::varchar[]
    ORDER BY settled_at, id LIMIT %s
) AS first
"""


class Loader:
    def __init__(
        self, source: Source, arrivals: Sequence[PlacedEvent], payment_ids: Collection[int], abridged: bool
    ) -> None:
        """With `abridged`, a long payment is loaded only as far as its abridgement goes."""
        self.source, self.abridged = source, abridged
        self.long_ids: set[int] = set()  # The rows that have an abridgement.
        self.batch = batch = PaymentBatch(source.name, source.rules, {event.id: event for event in arrivals})
        self.row_ids: set[int] = set()  # Those whose events are loaded.

        joined = self._owners(key for event in arrivals for key in event.facts.keys)
        self._events({*payment_ids, *joined, *(event.row_id for event in arrivals if event.row_id)})
        # A merged row that its ids bring back takes its changes out of its successor's sum.
        if empty := self.row_ids - {event.row_id for event in batch.stored.values()}:
            self._events(set(Payment.objects.filter(merged__id__any=empty).values_list("id", flat=True)))
        if source.rules.returns_by_request:
            self._events(self._deciding_answers())
        self._events(self._owners(event.facts.answers for event in (*arrivals, *batch.stored.values())))
        self._events(self._answers_with_another_external_id())
        rows = Payment.with_merged.filter(Q(id__any=self.row_ids) | Q(merged_into_id__any=self.row_ids))
        batch.rows = {row[0]: StoredPayment(*row) for row in rows.values_list(*StoredPayment._fields)}
        outcomes = Outcome.objects.filter(payment_id__any=self.row_ids).order_by("id")
        batch.outcomes = {outcome.pk: (outcome.payment_id, outcome.recorded) for outcome in outcomes}
        self._posted()
        self._first_answers()
        self._stored_ids()

    def _digests(self, keys: Iterable[str]) -> dict[str, str]:
        return {digest(self.source.name, key): key for key in keys}

    def _owners(self, keys: Iterable[str]) -> set[int]:
        wanted = self._digests({key for key in keys if key and key not in self.batch.owners})
        if not wanted:
            return set()
        found = {wanted[str(key)]: owner for key, owner in Identity.objects.filter(key__any=wanted).values_list()}
        self.batch.owners |= dict.fromkeys(wanted.values()) | found
        return set(found.values())

    def _events(self, row_ids: set[int]) -> None:
        if not (row_ids := row_ids - self.row_ids):
            return
        self.row_ids |= row_ids
        long = {row.pk: row.abridgement for row in LongPayment.objects.filter(payment_id__any=row_ids)}
        self.long_ids |= long.keys()
        abridged = long if self.abridged else {}
        self.batch.abridged |= abridged
        whole, kept = row_ids - abridged.keys(), [pk for one in abridged.values() for pk in one.event_ids]
        events = Event.objects.filter(
            Q(payment_id__any=whole, request=None) | Q(request_id__any=whole) | Q(id__any=kept)
        )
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
        abridged, rows = self.batch.abridged, self.batch.rows.values()
        whole = [row.id for row in rows if (row.merged_into_id or row.id) not in abridged or row.id in self.row_ids]
        kept = [key for one in abridged.values() for key in one.change_keys]
        changes = Change.objects.filter(Q(payment_id__any=set(whole) - abridged.keys()) | Q(key__any=kept))
        changes = changes.filter(Q(movement__isnull=False) | Q(type=ChangeType.CONFLICTED))
        head = ("id", "payment_id", "key", "corrects_id", "type", "movement", "at")
        found = sorted(changes.values_list(*head, *Place._fields, *Figures._fields))
        corrected = Change.objects.filter(id__any={row[3] for row in found} - {None}).values_list("id", "key")
        keys = {pk: str(key) for pk, key in corrected}
        self.batch.posted = [
            Posting(payment_id, str(key), keys.get(corrects), type, movement, at, Place(*rest[:5]), Figures(*rest[5:]))
            for _, payment_id, key, corrects, type, movement, at, *rest in found
        ]

    def _stored_ids(self) -> None:
        if self.batch.abridged:
            wanted = {one: id_term(one) for event in self.batch.arrivals.values() for one in own_ids(event)}
            terms = Term.objects.filter(term__any=wanted.values()).values_list("payment", "term")
            rows = defaultdict[str, list[int]](list)
            for pk, term in terms:
                rows[term].append(pk)
            self.batch.stored_ids = {(pk, one) for one, term in wanted.items() for pk in rows[term]}

    def _first_answers(self) -> None:
        wanted = self._digests(identity.keys(one for one in self.batch.events if one.facts.effect == Effect.REQUEST))
        for key, settled_at, pk in self._settled_answers(wanted, 1):
            self.batch.first_answers[wanted[key]] = (settled_at, pk)

    def _deciding_answers(self) -> set[int]:
        """A return that names only a request joins its answer, if there is just one. Two others prove there is not."""
        requests = self._digests({event.facts.answers for event in self.batch.events} - {""})
        # These flags mark the payments that may have settled with no step.
        others = self._settled_answers(requests, 2, without=[Flag.INCOMPLETE, Flag.RECORDED_BY_HAND])
        counts = Counter(key for key, _at, _pk in others)
        answers = Payment.objects.filter(answers__any=[key for key in requests if counts[key] < 2])
        return {*answers.values_list("id", flat=True), *(pk for _key, _at, pk in others)}

    def _settled_answers(
        self, requests: Collection[str], most: int, without: Sequence[Flag] = ()
    ) -> list[tuple[str, datetime, int]]:
        """Each request's first ones outside the batch."""
        if not requests:
            return []
        with connection.cursor() as cursor:
            cursor.execute(_ANSWERS.strip(), [list(requests), list(self.row_ids), list(map(str, without)), most])
            return cursor.fetchall()
