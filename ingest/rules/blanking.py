"""Takes everything out of a body but what its events' money needs, and what belongs to other people's events.

A value stays only if it is known to be harmless. The result is then read again: whatever the provider's code turns
out to need is put back, so an erased body always gives the same payment.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from ingest.rules import content, masking
from ingest.rules.facts import Facts
from ingest.rules.persons import ERASED, Person
from ingest.rules.providers.fields import Dialect
from ingest.rules.terms import words_of

Path = tuple[str | int, ...]
Pair = tuple[str, str]  # A value with its key: the same in a body and in any part that is made from it.
Headers = dict[str, str]

PERSONAL_FIELDS = ("names", "documents", "keys")
_PLAIN_KEY = re.compile(r"(?!.*\d{5})[A-Za-z_$?:][\w.-]{0,63}", re.ASCII)
_CODE = re.compile(r"(?!.*\d{5})(?![A-Z][a-z]+$)[\w.-]{1,64}", re.ASCII)


@dataclass(frozen=True)
class Part:
    """One event of a body."""

    payload: Any
    facts: Facts
    event_id: str | None
    goes: bool


@dataclass(frozen=True)
class Blanker:
    dialect: Dialect
    personal: Collection[str]  # The provider's personal keys, or dotted ends of paths.
    person: Person | None = None  # Who asked, if it is not by age.

    def blank(
        self, headers: Headers, body: bytes, parts: Sequence[Part], read: Callable[[Headers, bytes], list[Facts]]
    ) -> tuple[Headers, bytes]:
        """`parts` are what `read` gives now."""
        try:
            value = content.parse(body)
        except ValueError:
            value = ""
        tree = {"headers": headers, "body": value}
        wanted = dict(self._headers(headers, parts)) | dict(self._body(value, parts))
        expected = [_as_compared(part.facts, part) for part in parts]

        def written(changes: dict[Path, Any]) -> tuple[Headers, bytes]:
            new = self._changed(tree, (), changes)
            kept = {name: text for name, text in new["headers"].items() if text}
            return kept, content.dump(new["body"]).encode() if new["body"] != "" else b""

        def reads_the_same(changes: dict[Path, Any]) -> bool:
            found = read(*written(changes))
            return len(found) == len(parts) and list(map(_as_compared, found, parts)) == expected

        return written(_most_of(wanted, reads_the_same))

    def _headers(self, headers: Headers, parts: Sequence[Part]) -> Iterator[tuple[Path, Any]]:
        """Signatures go too, so that what is left can never pass for what was signed."""
        ids = {text for part in parts for text in (part.event_id, part.facts.type)}
        for name, text in headers.items():
            if text.strip() not in ids and not (name == "content-type" and re.fullmatch(r"[a-z]+/[a-z+]+", text)):
                yield ("headers", name), ""

    def _body(self, value: Any, parts: Sequence[Part]) -> Iterator[tuple[Path, Any]]:
        going = [part for part in parts if part.goes]
        ours = {pair for part in going for pair in _pairs(part.payload)}
        theirs = {pair for part in parts if not part.goes for pair in _pairs(part.payload)}
        fields = [name for name in self.dialect.paths if name not in PERSONAL_FIELDS]
        read = {pair for part in parts for name in fields for pair in self._read(part.payload, name)}
        if not parts:  # It may yet be read, once its provider's code is mended.
            ends = {path.rpartition(".")[2] for name in fields for path in self.dialect.paths[name]}
            read = {pair for pair in _pairs(value) if pair[0] in ends}
        reasons = {text for part in going for _key, text in self._read(part.payload, "reason")}
        names = {word for part in going for name in part.facts.names for word in words_of(name)}
        people = {one for part in going for one in (*part.facts.names, *part.facts.documents, *part.facts.aliases)}
        for path, leaf, is_theirs in _owned(value, ("body",), ours, theirs):
            keys, text = [key for key in path[1:] if isinstance(key, str)] or [""], str(leaf)
            is_named = bool(self.person and self.person.is_mentioned_in(text))
            if leaf in ("", ERASED) or (is_theirs and not (self.person and self.person.is_identified_in(text))):
                continue
            if (keys[-1], text) not in read:
                if self._is_personal(keys) or not masking.is_measure(keys, text):
                    yield path, "" if isinstance(leaf, str) else None
            elif text in reasons:
                if is_named or not is_code(text, names):
                    yield path, ERASED
            elif is_named or text in people or len(text.split()) > 1 or "@" in text or self._is_personal(keys):
                yield path, "" if isinstance(leaf, str) else None

    def _read(self, payload: Any, field: str) -> Iterator[Pair]:
        for path in self.dialect.paths.get(field, ()):
            value, keys = payload, path.split(".")
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            if _is_leaf(value):
                yield keys[-1], str(value)

    def _is_personal(self, keys: Sequence[str]) -> bool:
        path = f".{'.'.join(keys)}."
        return any(f".{end}." in path for end in self.personal)

    def _changed(self, value: Any, path: Path, changes: dict[Path, Any]) -> Any:
        if isinstance(value, list):
            return [self._changed(item, (*path, place), changes) for place, item in enumerate(value)]
        if not isinstance(value, dict):
            return changes.get(path, value)
        items = {key: self._changed(item, (*path, key), changes) for key, item in value.items()}
        # A key can be personal too. It goes once nothing is left under it.
        return {key: item for key, item in items.items() if not path or self._is_plain(key) or any(leaves(item))}

    def _is_plain(self, key: str) -> bool:
        return bool(_PLAIN_KEY.fullmatch(key)) and not (self.person and self.person.is_mentioned_in(key))


def is_code(reason: str, names: Collection[str]) -> bool:
    """A reason such as AC07 or insufficient_funds stays. One in words may say anything."""
    return bool(_CODE.fullmatch(reason)) and not any(word in names for word in words_of(reason) if len(word) > 2)


def impersonal(facts: Facts, person: Person | None) -> Facts:
    """An erased event's facts, as its erased body gives them."""
    names = {word for name in facts.names for word in words_of(name)}
    is_harmless = is_code(facts.reason, names) and not (person and person.is_mentioned_in(facts.reason))
    reason = facts.reason if is_harmless or not facts.reason else ERASED
    return replace(facts, names=[], documents=[], aliases=[], reason=reason)


def leaves(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each text and number in parsed JSON, with the keys that lead to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, keys)
    elif _is_leaf(value) and value != "":
        yield keys, str(value)


def text_of(body: bytes) -> str:
    """What a body says, less its amounts and times, which may equal a document by chance."""
    try:
        found = list(leaves(content.parse(body)))
    except ValueError:
        return body.replace(b"\0", b"").decode(errors="replace")
    said = [text for keys, text in found if not masking.is_measure(keys, text)]
    return "\n".join([*said, *{key for keys, _text in found for key in keys}])


def _as_compared(facts: Facts, part: Part) -> Facts:
    return replace(facts, names=[], documents=[], aliases=[], reason="") if part.goes else facts


def _most_of(wanted: dict[Path, Any], is_safe: Callable[[dict[Path, Any]], bool]) -> dict[Path, Any]:
    """As many of the changes as are safe together. Usually all, at the first try; else by bisection."""
    made: dict[Path, Any] = {}

    def make(paths: list[Path]) -> None:
        if is_safe(made | (some := {path: wanted[path] for path in paths})):
            made.update(some)
        elif half := len(paths) // 2:
            make(paths[:half])
            make(paths[half:])
        elif paths and is_safe(made | {paths[0]: ERASED}):  # It only has to be there.
            made[paths[0]] = ERASED

    make(list(wanted))
    return made


def _is_leaf(value: Any) -> bool:
    return type(value) in (str, int, Decimal)


def _pairs(payload: Any) -> set[Pair]:
    return {(keys[-1], text) for keys, text in leaves(payload) if keys}


def _owned(
    value: Any, path: Path, ours: set[Pair], theirs: set[Pair], is_theirs: bool = False
) -> Iterator[tuple[Path, Any, bool]]:
    """Each leaf, and whether it is in an object that only other people's events have."""
    if isinstance(value, dict):
        own = {(key, str(item)) for key, item in value.items() if _is_leaf(item) and item != ""}
        if theirs and (own <= theirs) != (own <= ours):
            is_theirs = own <= theirs
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _owned(item, (*path, key), ours, theirs, is_theirs)
    elif _is_leaf(value):
        yield path, value, is_theirs
