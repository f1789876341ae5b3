"""Reads a file of past webhooks, as JSON lines or as CSV, one line at a time."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import chain, islice
from typing import Any, NamedTuple

LONGEST_LINE = 4 * 2**20  # Characters. The largest body fits with each of its quotes escaped.
LARGEST_BODY = 2**20  # Bytes, as at the endpoint.
HEADER_SEARCH_LINES = 20
FIELDS = ("received_at", "body", "headers")
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
CLOCK_SKEW = timedelta(minutes=5)
_DECODER = json.JSONDecoder()
_BODY_KEY = re.compile(r'"body"\s*:\s*', re.IGNORECASE)

ReadLine = Callable[[int], str]  # A text file's `readline`.


class BadFile(Exception):
    pass


class Line(NamedTuple):
    number: int
    body: bytes
    received_at: datetime
    headers: dict[str, str]


class BadLine(NamedTuple):
    number: int
    cause: str


Record = tuple[int, dict[str, Any]] | BadLine


def read(readline: ReadLine, now: datetime, zone: tzinfo | None = None) -> Iterator[Line | BadLine]:
    """`zone` is for times that name none. Raises BadFile if the file is of neither kind."""
    for record in _records(_lines(readline)):
        try:
            yield record if isinstance(record, BadLine) else _line(*record, now, zone)
        except (ValueError, RecursionError) as error:
            yield BadLine(record[0], str(error))


def _lines(readline: ReadLine) -> Iterator[tuple[int, str | None]]:
    """Numbered lines. One that is too long is None, and is never held whole."""
    number = 0
    while text := readline(LONGEST_LINE + 1):
        number += 1
        is_too_long = len(text) > LONGEST_LINE
        while len(text) > LONGEST_LINE and not text.endswith(("\r", "\n")):
            text = readline(LONGEST_LINE + 1)
        yield number, None if is_too_long else text.removeprefix("\ufeff")


def _records(lines: Iterator[tuple[int, str | None]]) -> Iterator[Record]:
    start: list[tuple[int, str | None]] = []
    for number, text in lines:
        if text is not None and not text.strip():
            continue
        start.append((number, text))
        if re.match(r"\s*\[\s*(\{|$)", start[0][1] or ""):
            raise BadFile("The file is one JSON array. Write one object on each line, as `jq -c '.[]'` does.")
        if text and text.lstrip().startswith("{") and "\0" not in (start[0][1] or ""):
            return _json_records(chain(start, lines))
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                names = [_name(cell) for cell in next(csv.reader([text or ""], delimiter=delimiter), [])]
                if {"received_at", "body"} <= {*names}:
                    return _csv_records(lines, names, delimiter)
        if len(start) == HEADER_SEARCH_LINES:
            break
    if not start:
        raise BadFile("The file is empty.")
    if "\0" in (start[0][1] or ""):
        raise BadFile("It is not text in UTF-8. Unpack it, save it as CSV, or name its encoding: --encoding utf-16.")
    raise BadFile("The file is neither JSON lines nor a CSV whose header has the columns received_at and body.")


def _json_records(lines: Iterator[tuple[int, str | None]]) -> Iterator[Record]:
    for number, text in lines:
        if text is None:
            yield _too_long(number)
        elif text.strip():
            try:
                yield number, _members(text)
            except (ValueError, RecursionError):
                yield BadLine(number, "It is not one JSON object.")


def _members(text: str) -> dict[str, Any]:
    """A body that is an object is cut from the line as text, so its numbers and spacing stay as they were."""
    if not isinstance(parsed := json.loads(text), dict):
        raise ValueError
    members = {_name(name): value for name, value in parsed.items()}
    if isinstance(body := members.get("body"), dict | list):
        for key in _BODY_KEY.finditer(text):
            value, end = _DECODER.raw_decode(text, key.end())
            if value == body:
                return members | {"body": text[key.end() : end]}
    return members


def _csv_records(lines: Iterator[tuple[int, str | None]], names: list[str], delimiter: str) -> Iterator[Record]:
    if twice := [name for name in FIELDS if names.count(name) > 1]:
        raise BadFile(f"The header has the column {twice[0]} twice.")
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    last = 0

    def continued(text: str) -> Iterator[str]:
        """The further lines of a row that has a line break in a cell."""
        nonlocal last
        yield text
        size = len(text)
        for last, more in lines:  # noqa: B007
            if more is None or (size := size + len(more)) > LONGEST_LINE:
                return
            yield more

    for number, text in lines:
        last = number
        if text is None:
            yield _too_long(number)
            continue
        try:
            cells = next(csv.reader(continued(text), delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            lost = f" Lines {number} to {last} were left out." if last > number else ""
            yield BadLine(number, f"A quote is not closed, or is not doubled inside its cell.{lost}")
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            yield BadLine(number, "It has more cells than the header. Put the body in quotes, and double its own.")
        elif any(cell.strip() for cell in cells) and list(map(_name, islice(cells, len(names)))) != names:
            yield number, dict(zip(names, cells, strict=False))


def _line(number: int, given: dict[str, Any], now: datetime, zone: tzinfo | None) -> Line:
    if missing := [name for name in FIELDS[:2] if given.get(name) in (None, "")]:
        raise ValueError(f"It has no {missing[0]}.")
    received_at = _time(str(given["received_at"]).strip(), zone)
    if not EARLIEST <= received_at <= now + CLOCK_SKEW:
        raise ValueError(f"received_at is {received_at:%Y-%m-%d %H:%M} UTC, which is in the future or before 2000.")
    return Line(number, _body(given["body"]), received_at, _headers(given.get("headers")))


def _time(text: str, zone: tzinfo | None) -> datetime:
    if re.fullmatch(r"[0-9]{10}(\.[0-9]+)?|[0-9]{13}", text):
        return datetime.fromtimestamp(float(text) / (1000 if len(text) == 13 and text.isdigit() else 1), UTC)
    try:
        moment = datetime.fromisoformat(re.sub(r" ?(UTC|GMT|Z)$", "Z", re.sub(r" (?=[+-])", "", text.upper())))
        if moment.tzinfo or zone:
            return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"received_at is {text[:40]!r}. Write it as 2026-11-30T14:02:00-03:00.") from None
    raise ValueError(f"received_at is {text!r}, with no time zone. Add its offset, or name one with --time-zone.")


def _body(given: Any) -> bytes:
    try:
        body = given.encode() if isinstance(given, str) else b""
    except UnicodeEncodeError:
        raise ValueError("Its body is not text in the file's encoding. Save it as UTF-8, or use --encoding.") from None
    if len(body) > LARGEST_BODY:
        raise ValueError(f"Its body is larger than {LARGEST_BODY // 2**20} MiB, which no webhook may be.")
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(body), dict | list):
            return body
    raise ValueError("Its body is not a JSON object. It may have been cut short or edited.")


def _headers(given: Any) -> dict[str, str]:
    if isinstance(given, str):
        with suppress(ValueError):
            given = json.loads(given) if given.strip() not in ("", "NULL", "\\N") else None
    if not isinstance(given, dict | None):
        raise ValueError("Its headers are not a JSON object.")
    listed = {name: value if isinstance(value, list) else [value] for name, value in (given or {}).items()}
    return {name: ", ".join(map(str, values)) for name, values in listed.items() if values != [None]}


def _name(text: str) -> str:
    """`Received At` and `receivedAt` are both `received_at`."""
    name = text[:40].strip().strip('"').lower()
    return "received_at" if re.fullmatch("received[-_ ]?at", name) else name


def _too_long(number: int) -> BadLine:
    return BadLine(number, f"It is longer than {LONGEST_LINE:,} characters.")
