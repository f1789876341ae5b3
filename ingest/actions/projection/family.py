"""Loads everything that a batch of events can change, and sorts it into payments."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q

from ingest.models import bulk
from ingest.models.events import Event
from ingest.models.payments import Identity, Outcome, Payment
from ingest.models.sources import Source
from ingest.rules import identity
from ingest.rules.content import digest
from ingest.rules.facts import Effect, Facts, State
from ingest.rules.keys import movement_key
from ingest.rules.lifecycle import Entry, Folded, Recorded, fold


@dataclass(slots=True)
class Member(Entry):
    """An event and where it belongs."""

    payment_id: int | None = None
    request_id: int | None = None
    fresh_key: str | None = None  # Set if it has yet to be given a movement key.

    @property
    def home(self) -> int | None:
        """The row that its fold goes to. A request's events keep theirs while they show under an answer."""
        return self.request_id or self.payment_id

    @property
    def placement(self) -> dict[str, Any]:
        return {"payment_id": self.payment_id, "request_id": self.request_id, "movement_key": self.movement_key}


@dataclass
class Group:
    """The events of one payment row."""

    members: list[Member]
    id: int = 0

    @property
    def is_request(self) -> bool:
        return self.members[0].facts.effect == Effect.REQUEST

    @cached_property
    def keys(self) -> set[str]:
        return {key for member in self.members for key in member.facts.keys}

    @cached_property
    def answers(self) -> str | None:
        return identity.request_answered(self.members)


class Family:
    def __init__(self, source: Source, arrivals: Sequence[Member], payment_ids: Collection[int] = ()) -> None:
        self.source = source
        self.arrivals = {member.id: member for member in arrivals}
        self.stored: dict[int, Member] = {}  # As they are in the database, arrivals that were read before included.
        self.owners: dict[str, int | None] = {}  # Of each key that was looked up.
        self.homes: set[int] = set()  # The rows whose events are loaded.
        self._digests: dict[str, str] = {}

        joined = self._owners(key for member in arrivals for key in member.facts.keys)
        self._load({*payment_ids, *joined, *(member.home for member in arrivals if member.home)})
        self._load(self._owners(member.facts.answers for member in (*arrivals, *self.stored.values())))
        self.lent = self._lent()
        self._load(self._stale_answers())
        self.groups = self._groups()
        self.vacated = self._choose_ids()
        for group in self.groups:
            self._give_movement_keys(group)

    def digest(self, key: str) -> str:
        if key not in self._digests:
            self._digests[key] = digest(self.source.name, key)
        return self._digests[key]

    def folds(self) -> list[tuple[Group, Folded]]:
        recorded = {}
        for outcome in Outcome.objects.filter(payment_id__any=self.homes).order_by("id"):
            recorded[self.vacated.get(outcome.payment_id, outcome.payment_id)] = Recorded(
                State(outcome.state), outcome.amount, outcome.fee, outcome.returned, outcome.at, outcome.last_event_id
            )
        reverses = self.source.rules.reverses
        return [
            (group, fold(group.members, reverses, self.lent.get(group.answers), recorded.get(group.id)))
            for group in self.groups
        ]

    def _owners(self, keys: Iterable[str]) -> set[int]:
        wanted = {self.digest(key): key for key in keys if key and key not in self.owners}
        found = {wanted[str(key)]: owner for key, owner in Identity.objects.filter(key__any=wanted).values_list()}
        self.owners |= dict.fromkeys(wanted.values()) | found
        return set(found.values())

    def _load(self, homes: set[int]) -> None:
        homes -= self.homes
        self.homes |= homes
        events = Event.objects.filter(Q(payment_id__any=homes, request=None) | Q(request_id__any=homes))
        for pk, facts, received_at, key, payment_id, request_id in events.values_list(
            "id", "stored_facts", "received_at", "movement_key", "payment_id", "request_id"
        ):
            movement = str(key) if key else None
            self.stored[pk] = Member(pk, Facts.from_json(facts), received_at, movement, payment_id, request_id)

    def _groups(self, *, only_requests: bool = False) -> list[Group]:
        members = (self.stored | self.arrivals).values()
        chosen = (member for member in members if not only_requests or member.facts.effect == Effect.REQUEST)
        return [Group(group) for group in identity.group(chosen)]

    def _lent(self) -> dict[str | None, str | None]:
        """The external_id that each request lends, by its keys."""
        lent: dict[str | None, str | None] = {}
        for group in self._groups(only_requests=True):
            lent |= dict.fromkeys(group.keys, fold(group.members, self.source.rules.reverses).external_id)
        return lent

    def _stale_answers(self) -> set[int]:
        """Answers that may need another external_id. A QR code can have thousands, so the rest are left alone."""
        versions = [*self.arrivals.values(), *(self.stored[pk] for pk in self.arrivals if pk in self.stored)]
        changed = {key for member in versions if member.facts.effect == Effect.REQUEST for key in member.facts.keys}
        changed |= {key for group in self._groups(only_requests=True) if group.keys & changed for key in group.keys}
        lent = {self.digest(key): self.lent.get(key) for key in changed}
        answers = Payment.objects.filter(answers__any=lent).values_list("id", "answers", "external_id")
        return {pk for pk, key, external_id in answers if external_id != lent[str(key)]}

    def _choose_ids(self) -> dict[int, int | None]:
        """Each group keeps its oldest row. Returns the rows left over, each with the row that its events went to."""
        occupied = {member.home for member in self.stored.values() if member.home}
        taken: set[int] = set()
        for group in self.groups:
            own = sorted({member.home for member in group.members if member.home})
            # A row that a rebuild left with no event comes back, with its notes, when its ids do.
            empty = sorted({owner for key in group.keys if (owner := self.owners.get(key)) and owner not in occupied})
            group.id = next((pk for pk in (*own, *empty) if pk not in taken), 0)
            taken.add(group.id)
        new = [group for group in self.groups if not group.id]
        for group, pk in zip(new, bulk.next_ids(Payment, len(new)), strict=True):
            group.id = pk
        went_to = {member.home: group.id for group in reversed(self.groups) for member in group.members}
        return {pk: went_to.get(pk) for pk in occupied - taken}

    def _give_movement_keys(self, group: Group) -> None:
        """One event at a time, so that the size of a batch changes no key."""
        earlier = [member for member in group.members if not member.fresh_key]
        for member in group.members:
            if member.fresh_key:
                member.movement_key = movement_key(member, earlier, self.source.rules.reverses, member.fresh_key)
                earlier.append(member)
