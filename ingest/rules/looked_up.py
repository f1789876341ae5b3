"""Reads a row of a provider's API by the rules for its webhook, and tells whether it says anything new."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from enum import IntEnum
from operator import attrgetter

from ingest.rules import content, identity
from ingest.rules.facts import OPEN, RETURNS, Entry, Facts
from ingest.rules.lifecycle import fold
from ingest.rules.messages import Message, open_body, open_part
from ingest.rules.origins import Origin
from ingest.rules.providers.api import Period, Resource, Row, Unclear
from ingest.rules.providers.base import Provider
from ingest.rules.providers.fields import Dialect, Fields
from ingest.rules.signatures import Headers

# A looked-up delivery's body is one row. These are its headers: which kind of row, and what was wrong with it then.
RESOURCE, PROBLEM = "resource", "problem"
ROW_TYPE = "api."  # The type of a looked-up event is this and its resource's name.
ORPHAN = "original_payment"  # The problem of a return whose payment is not known.
_MONEY = attrgetter("direction", "state", "conflict", "dispute", "amount", "returned", "currency")
_DETAILS = attrgetter("fee", "external_id", "end_to_end_id", "flags")


def open_row(provider: Provider, source: str, dialect: Dialect, headers: Headers, body: bytes) -> list[Message]:
    """As `open_body`. Each message's part is in the shape of a webhook, unless the row cannot be given one."""
    assert provider.api
    resource = next(one for one in provider.api.resources if one.name == headers[RESOURCE])
    row, problem, messages = content.parse(body), headers.get(PROBLEM, ""), None
    try:
        if not problem:
            if (webhook := provider.api.webhook(resource.name, row)) is None:
                return []
            shaped = content.encode(webhook)
            messages = open_body(provider, source, _own(provider, dialect), {}, shaped)
    except Unclear as unclear:
        problem = str(unclear)
    if messages is not None:
        return [_looked_up(provider, headers, replace(one, part=one.part or shaped)) for one in messages]
    facts = Facts(problem=problem or "body", external_id=_fields(resource, row, dialect.zone).text("external_id"))
    return [_looked_up(provider, headers, Message(content.digest(source, content.canonical(row)), None, facts))]


def reopen_part(provider: Provider, source: str, dialect: Dialect, headers: Headers, part: bytes) -> Message:
    return _looked_up(provider, headers, open_part(provider, source, _own(provider, dialect), {}, part))


def reopen_row(provider: Provider, source: str, dialect: Dialect, headers: Headers, body: bytes) -> Message:
    """For a row that could not be read. If it has since turned out to tell of no money, it has no problem left."""
    silent = Message("", None, Facts(ROW_TYPE + headers[RESOURCE]))
    return next(iter(open_row(provider, source, dialect, headers, body)), silent)


def _own(provider: Provider, dialect: Dialect) -> Dialect:
    """A source's overrides describe its webhooks, and not the API."""
    return provider.dialect(time_zone=str(dialect.zone))


def _looked_up(provider: Provider, headers: Headers, message: Message) -> Message:
    """Its own type and fingerprint keep it from passing for the webhook, which may yet come."""
    facts = message.facts
    problem = facts.problem or ("" if provider.knows(facts.type) else "status")
    facts = replace(facts, type=ROW_TYPE + headers[RESOURCE], problem=problem, origin=Origin.LOOKUP)
    return replace(message, fingerprint=content.digest(Origin.LOOKUP, message.fingerprint), event_id=None, facts=facts)


def _fields(resource: Resource, row: Row, zone: tzinfo) -> Fields:
    paths = {"time": [resource.time], "external_id": [resource.external_id], **{one: [one] for one in resource.ids}}
    return Fields(row, Dialect(paths, 0, zone))


def ids_of(resource: Resource, row: Row, zone: tzinfo) -> list[str]:
    return list(map(_fields(resource, row, zone).text, resource.ids))


@dataclass
class OpenRow:
    resource: Resource
    body: bytes
    messages: Sequence[Message]
    id: str
    listed_at: datetime | None
    marks: set[str]  # Its ids, and the keys of its payment.

    @classmethod
    def of(cls, resource: Resource, row: Row, body: bytes, messages: Sequence[Message], zone: tzinfo) -> "OpenRow":
        fields, ids = _fields(resource, row, zone), ids_of(resource, row, zone)
        marks = {*ids, fields.text("external_id")}
        for facts in (message.facts for message in messages):
            marks |= {facts.external_id, *facts.keys, *facts.ids.values()}
        id = content.digest(*ids) if any(ids) else content.digest(body)
        return cls(resource, body, messages, id, fields.time("time"), marks - {""})

    @property
    def said(self) -> list[Facts]:
        return [message.facts for message in self.messages]

    @property
    def keys(self) -> set[str]:
        return {key for facts in self.said if facts.effect for key in facts.keys}

    @property
    def is_unclear(self) -> bool:
        return any(facts.problem for facts in self.said)

    @property
    def vouches(self) -> bool:
        """Whether it could be the row of a payment that settled. One that is still open at the provider is not."""
        return any(one.problem or (one.effect and (one.state not in OPEN or one.clearing)) for one in self.said)

    @property
    def is_bare_return(self) -> bool:
        """It is a return, and says nothing of the payment that came back."""
        return bool(self.keys) and all(facts.effect in RETURNS and not facts.original_amount for facts in self.said)

    def day_in(self, period: Period) -> date | None:
        """The day on which its money moved or else on which it is listed, if that is in the period."""
        times = [time for time in (*(facts.at for facts in self.said), self.listed_at) if time]
        return next(filter(None, map(period.day_of, times)), None) if times else period.first


class News(IntEnum):
    NONE = 0
    DETAILS = 1  # A fee or an id that no webhook gave.
    MONEY = 2  # A payment, a state or a return that was not known.


def news(known: Sequence[Entry], told: Sequence[Entry], reverses: bool) -> News:
    """What `told` would change in the payments that `known` make."""
    if not known:
        return News.MONEY if told else News.NONE
    before, after = ([fold(group, reverses) for group in identity.group(each)] for each in (known, [*known, *told]))
    if list(map(_MONEY, before)) != list(map(_MONEY, after)):
        return News.MONEY
    return News.DETAILS if list(map(_DETAILS, before)) != list(map(_DETAILS, after)) else News.NONE
