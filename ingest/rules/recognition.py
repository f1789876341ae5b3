"""Whose an event is, and what else it tells of a person whose document it has."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import cached_property
from itertools import takewhile
from typing import Any

from ingest.rules import content, masking
from ingest.rules.blanking import leaves, text_of
from ingest.rules.facts import Direction, Facts
from ingest.rules.parties import COUNTERPARTY, Party, Side, parties_of, values_by_path
from ingest.rules.persons import Person, full_name
from ingest.rules.providers.fields import Dialect
from ingest.rules.terms import contact_term

SHORTEST_CONTACT = 7
_NAME = {"name", "full", "nome", "nombre"}
_CONTACT = {"email", "phone", "mobile", "telefone", "telefono", "celular", "key", "chave", "llave", "account"}
_DOCUMENT = {"document", "documento", "cpf", "cnpj", "tax", "legal", "cedula", "nit", "identification"}


class Match(IntEnum):
    """Why an event is, or is not, the person's. The surest comes first."""

    DOCUMENT = auto()
    KEY = auto()
    NAME = auto()
    NAMESAKE = auto()  # The same name, under another document.
    NONE = auto()


@dataclass(frozen=True)
class Said:
    """One event's facts, with the payload that they were read from."""

    facts: Facts
    payload: Any
    dialect: Dialect

    @cached_property
    def parties(self) -> dict[Side, Party]:
        return parties_of([(self.facts, self.payload)], self.dialect, self.facts.direction or Direction.IN)

    @property
    def counterparty(self) -> Party:
        return self.parties[COUNTERPARTY[self.facts.direction or Direction.IN]]

    @property
    def keys(self) -> list[str]:
        found = values_by_path(self.payload, self.dialect, "keys") if isinstance(self.payload, dict) else {}
        return [*self.facts.aliases, *(key for keys in found.values() for key in keys)]

    @cached_property
    def text(self) -> str:
        return text_of(content.dump(self.payload).encode())


def match(person: Person, events: Sequence[Said]) -> Match:
    """Of one payment. Only a party with no other document is known by a key, an external_id or a name."""
    if any(person.has_document(event.facts.documents) for event in events):
        return Match.DOCUMENT
    if not any(person.excludes(event.counterparty.documents) for event in events):
        if any(person.has_contact(event.keys) for event in events):
            return Match.KEY
        is_unnamed = not any(event.counterparty.names for event in events)
        if is_unnamed and person.has_document(event.facts.external_id for event in events):
            return Match.KEY
    sides = {side for event in events for side, party in event.parties.items() if person.has_name(party.names)}
    if any(not any(person.excludes(event.parties[side].documents) for event in events) for side in sides):
        return Match.NAME
    return Match.NAMESAKE if sides else Match.NONE


def is_about(person: Person, event: Said) -> bool:
    """Of an event that is in no payment, whose fields may not have been read."""
    if Person(person.documents).is_identified_in(event.text) or match(person, [event]) <= Match.NAME:
        return True
    if person.excludes(event.counterparty.documents):
        return False
    return person.is_identified_in(event.text) or (not event.counterparty and person.is_mentioned_in(event.text))


def learn(person: Person, events: Iterable[Said]) -> Person:
    """Adds the names and contacts that stand beside the person's document, and never the other party's."""
    names, contacts = set(person.names), set(person.contacts)
    for event in events:
        for party in event.parties.values():
            if person.has_document(party.documents) and not person.excludes(party.documents):
                names.update(map(full_name, party.names))
                contacts.update(map(contact_term, event.keys if party is event.counterparty else ()))
        for words, text in _beside_document(person, event.payload):
            if _NAME.issuperset(words):
                names.add(full_name(text))
            elif not _CONTACT.isdisjoint(words) and text in masking.personal_values({"_".join(words): text}):
                contacts.update([contact_term(text)] if "@" in text or sum(map(str.isdigit, text)) > 5 else [])
    bare = {one.removeprefix("k:") for one in contacts} - set(person.documents)
    return replace(person, names=sorted(names - {""}), contacts=sorted(x for x in bare if len(x) >= SHORTEST_CONTACT))


def _beside_document(person: Person, payload: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    """The values that share the start of their path with the document: `payer_email` with `payer_document`."""
    found = [(masking.key_words(keys), text) for keys, text in leaves(payload)]
    documents: dict[tuple[str, ...], list[str]] = {}
    for words, text in found:
        owner = tuple(takewhile(lambda word: word not in _DOCUMENT, words))
        if owner and owner != words and any(map(str.isdigit, text)):
            documents.setdefault(owner, []).append(text)
    for owner, theirs in documents.items():
        others = [other for other in documents if other != owner and other[: len(owner)] == owner]
        if person.has_document(theirs) and not person.excludes(theirs) and not others:
            yield from ((words[len(owner) :], text) for words, text in found if words[: len(owner)] == owner != words)
