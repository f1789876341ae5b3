"""The terms that a payment is found by. Stored terms and typed queries are spelt by the same functions."""

import re
import unicodedata
from collections.abc import Iterable

from ingest.rules.facts import Facts

_WORD = re.compile(r"[^\W_]+")
_PARTICLES = frozenset(["da", "das", "de", "del", "do", "dos", "e", "la", "y"])  # People and banks drop them.


def id_term(text: str) -> str:
    return "i:" + "".join(text.split())


def document_term(text: str) -> str:
    """Without punctuation, and without the leading zeros that a JSON number or a spreadsheet loses."""
    return "d:" + "".join(_WORD.findall(text)).upper().lstrip("0")


def contact_term(text: str) -> str:
    """A key, an e-mail address or a phone. A number is spelt as a document is, and a phone without its country."""
    if re.fullmatch(r"[\d ./()+-]+", text):
        return "k:" + document_term(re.sub(r"^\+ ?5[57]", "", text)).removeprefix("d:")
    return "k:" + "".join(text.split()).casefold()


def caseless(text: str) -> str:
    """Lower case without accents, for comparing words."""
    if not text.isascii():
        text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return text.casefold()


def words_of(text: str) -> list[str]:
    return _WORD.findall(caseless(text))


def name_terms(text: str) -> list[str]:
    return [f"n:{word[:64]}" for word in words_of(text) if word not in _PARTICLES]


def terms_of(events: Iterable[Facts]) -> set[str]:
    ids, documents, names, aliases = set[str](), set[str](), set[str](), set[str]()
    for facts in events:
        ids.update(facts.ids.values())
        documents.update(facts.documents)
        names.update(facts.names)
        aliases.update(facts.aliases)
    people = [*map(document_term, documents), *name_terms(" ".join(names)), *map(contact_term, aliases)]
    return {*map(id_term, ids), *people} - {"i:", "d:", "k:"}
