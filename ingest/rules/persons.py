"""What is known of one person, and how they are recognised in an event's facts or in any text."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ingest.rules import search_input
from ingest.rules.documents import is_cnpj
from ingest.rules.facts import Facts
from ingest.rules.masking import HIDDEN
from ingest.rules.terms import contact_term, document_term, name_terms

ERASED = "[erased]"
FEWEST_DIGITS = 5
UNMISTAKABLE = 10  # Digits. A shorter number that is glued to letters is more likely part of an id.

_LETTERS = re.compile(r"(?<!\w)(?:[^\W\d_][\u0300-\u036f]?){3,}(?!\w)")
_ACCENTED = {"a": "àáâãä", "e": "èéêë", "i": "ìíîï", "o": "òóôõö", "u": "ùúûü", "c": "ç", "n": "ñ", "y": "ý"}
_ESCAPED_LETTER = r"\\u00[c-f][0-9a-f]|\\x[c-f][0-9a-f]|%c3%[89ab][0-9a-f]|\ufffd"
_START = r"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%20))"
_END = r"(?![^\W_])"
_SPACE = r"(?:[\s_.+'’-]|%20){1,3}"
_GAP = rf"{_SPACE}(?:(?:d[aeo]s?|del|e|la|y){_SPACE}){{0,2}}"
_PUNCTUATION = r"(?:[ ./\\()-]|%2f){0,2}"


def typed_documents(text: str) -> list[str]:
    """The stored spellings of a document as someone typed it. Empty if it cannot be one."""
    text = search_input.tidy(text)
    terms = sorted(search_input.document_terms(text))
    is_number = sum(map(str.isdigit, "".join(terms[:1]))) >= FEWEST_DIGITS or is_cnpj(text)
    return [term.removeprefix("d:") for term in terms] if is_number else []


def full_name(text: str) -> str:
    """Without case, accents and particles. One word is no full name."""
    words = [term.removeprefix("n:") for term in name_terms(text)]
    return " ".join(words) if len(words) > 1 else ""


def mask_names(text: str, find_terms: Callable[[set[str]], set[str]]) -> str:
    """Hides each word of a stored name that has a capital, stands beside another, or is all of the text."""
    words = [(found, term) for found in _LETTERS.finditer(text) for term in name_terms(found[0])[:1]]
    stored = find_terms({term for _found, term in words}) if words else set()
    is_name = [False, *(term in stored for _found, term in words), False]
    for place, (found, _term) in reversed(list(enumerate(words, 1))):
        if is_name[place] and (found[0][0].isupper() or is_name[place - 1] or is_name[place + 1] or found[0] == text):
            text = text[: found.start()] + HIDDEN + text[found.end() :]
    return text


@dataclass(frozen=True)
class Person:
    documents: list[str]  # As `document_term` spells them. A NIT has two spellings.
    names: list[str] = field(default_factory=list)  # As `full_name` spells them.
    contacts: list[str] = field(default_factory=list)  # Keys, e-mail addresses and phones, as `contact_term` does.
    words: list[str] = field(default_factory=list)  # Of their names: those that mean them even alone.

    def to_json(self) -> dict[str, Any]:
        return {"documents": self.documents, "names": self.names, "contacts": self.contacts}

    @property
    def name_words(self) -> list[str]:
        return sorted({word for name in self.names for word in name.split() if len(word) > 2})

    def has_document(self, documents: Iterable[str]) -> bool:
        return any(document_term(one).removeprefix("d:") in self.documents for one in documents)

    def has_name(self, names: Iterable[str]) -> bool:
        return any(full_name(name) in self.names for name in names)

    def has_contact(self, keys: Iterable[str]) -> bool:
        return any(contact_term(key).removeprefix("k:") in (*self.contacts, *self.documents) for key in keys)

    def may_be_in(self, facts: Facts) -> bool:
        """From an event's facts alone."""
        by_name = not facts.documents and self.has_name(facts.names)
        return self.has_document(facts.documents) or self.has_contact(facts.aliases) or by_name

    def excludes(self, documents: Iterable[str]) -> bool:
        """Whether one of these is someone else's. A bank may hide part of one, as in ***.982.247-**."""
        return any(
            not any(shown in ours if "*" in one else shown == ours for ours in self.documents)
            for one in documents
            for shown in [document_term(one).removeprefix("d:")]
        )

    def is_identified_in(self, text: str) -> bool:
        """By a document or a contact, which unlike a name is theirs alone."""
        return bool(self._identifying.search(text))

    def is_mentioned_in(self, text: str) -> bool:
        return bool(self._anything.search(text))

    def erased_from(self, text: str) -> str:
        return self._anything.sub(ERASED, text)

    @cached_property
    def _identifying(self) -> re.Pattern[str]:
        values = sorted([*self.documents, *self.contacts], key=len, reverse=True)
        return re.compile("|".join(map(_identifier, values)) or "(?!)", re.IGNORECASE)

    @cached_property
    def _anything(self) -> re.Pattern[str]:
        names = [_GAP.join(map(_word, name.split())) for name in sorted(self.names, key=len, reverse=True)]
        # A word alone must have a capital, or be all of the text: Rosa is a name, and rosa a colour.
        words = [rf"(?:(?!(?-i:[a-zß-ÿ]))|^(?=\w+$)){_word(word)}" for word in self.words]
        named = rf"|{_START}(?:{'|'.join(names + words)}){_END}" if names or words else ""
        return re.compile(self._identifying.pattern + named, re.IGNORECASE)


def _word(word: str) -> str:
    return "".join(
        rf"(?:[{letter}{_ACCENTED[letter]}][\u0300-\u036f]?|{_ESCAPED_LETTER})"
        if letter in _ACCENTED
        else re.escape(letter)
        for letter in word
    )


def _identifier(value: str) -> str:
    if not value.isalnum():
        return _START + re.escape(value).replace("@", r"(?:@|%40|\\u0040)") + _END
    start = r"(?<!\d)" if len(value) >= UNMISTAKABLE else rf"(?:{_START}|(?<=cc)|(?<=nit))(?<!\d[.,])"
    prefix = rf"(?:\+?5[57]{_PUNCTUATION})?(?:0{_PUNCTUATION}){{0,6}}"  # A phone's country, or leading zeros.
    return f"(?:{start}|(?<=%20)){prefix}{_PUNCTUATION.join(map(re.escape, value))}{_END}"
