"""A body's content: its parsed JSON, with every number exact, whatever the key order or spacing."""

import hashlib
import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn
from uuid import uuid4

DEEPEST = 100  # Whatever walks a payload may recurse.
LONGEST_TEXT = 255  # A btree index refuses long values.
_MARK = uuid4().hex  # Around a Decimal, which `json` can write only as a string. No body can guess it.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def parse(body: bytes) -> Any:
    """The JSON value, with fractions as Decimal. Raises ValueError if there is none."""
    try:
        value = json.loads(body, parse_float=_fraction, parse_int=_integer, parse_constant=_refuse)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if body.count(b"{") + body.count(b"[") > DEEPEST and _too_deep(value):
        raise ValueError("nested too deeply")
    return value


def payload(body: bytes) -> dict[str, Any] | None:
    """The body's JSON object, if it is one."""
    try:
        value = parse(body)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def dump(value: Any, indent: int | None = None, _depth: int = 0) -> str:
    """Parsed JSON as text again, with each number as exact as it came."""
    if isinstance(value, Decimal):
        return str(value)
    if not value or not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        ends, parts = "{}", [f"{dump(key)}: {dump(item, indent, _depth + 1)}" for key, item in value.items()]
    else:
        ends, parts = "[]", [dump(item, indent, _depth + 1) for item in value]
    if indent is None:
        return ends[0] + ", ".join(parts) + ends[1]
    outer = "\n" + " " * (indent * _depth)
    inner = outer + " " * indent
    return ends[0] + inner + f",{inner}".join(parts) + outer + ends[1]


def encode(value: Any) -> bytes:
    """The same, as a body with no spaces."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_marked)
    return text.replace(f'"{_MARK}', "").replace(f'{_MARK}"', "").encode(errors="backslashreplace")


def canonical(value: Any) -> str:
    """Equal for equal content. Stored fingerprints depend on it, so it can never change."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=_canonical_number)


def digest(*parts: str | bytes) -> str:
    """128 bits that stand for these parts, as a UUID. Stored keys depend on it, so it can never change."""
    joined = b"\x00".join(part if isinstance(part, bytes) else part.encode() for part in parts)
    h = hashlib.sha256(joined).hexdigest()
    return f"{h[:8]}-{h[8:12]}-{h[12:16]}-{h[16:20]}-{h[20:32]}"


def storable(text: str) -> str:
    """Outside text as PostgreSQL can store and index it. Different texts stay different."""
    text = _UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    return text if len(text) <= LONGEST_TEXT else f"{text[: LONGEST_TEXT - 37]}…{digest(text)}"


def _marked(number: object) -> str:
    if not isinstance(number, Decimal):
        raise TypeError(f"{type(number).__name__} is not JSON")
    return f"{_MARK}{number}{_MARK}"


def _integer(text: str) -> int | Decimal:
    return int(text) if len(text) <= 40 else Decimal(text)


def _fraction(text: str) -> Decimal | str:
    try:
        return Decimal(text)
    except InvalidOperation:  # An exponent of 19 digits or more.
        return text


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return bool(level)


def _canonical_number(number: Decimal) -> int | list[object]:
    """1.10 is 1.1, and 2.0 is 2. NaN marks the rest, since no body can hold one."""
    if not number or (number.adjusted() < 39 and number == number.to_integral_value()):
        return int(number)
    return [float("nan"), f"{number:e}".partition("e")[0].rstrip("0").rstrip("."), number.adjusted()]
