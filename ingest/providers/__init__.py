"""All that a provider imports from Recibo. docs/writing-a-provider.md describes it. Each package here is one."""

from ingest.rules.content import encode
from ingest.rules.content import payload as parse
from ingest.rules.facts import PAID_OUTSIDE, RETURNS, Direction, Dispute, Effect, Facts, Kind, State
from ingest.rules.providers.api import (
    CLIENT,
    KEY,
    Api,
    Budget,
    Credentials,
    Gap,
    Page,
    Period,
    Query,
    Question,
    Resource,
    Row,
    TokenRequest,
    Unclear,
)
from ingest.rules.providers.base import CANCELLED_WORDS, FAILED_WORDS, TEST, Provider
from ingest.rules.providers.call import Book, Call, Reply
from ingest.rules.providers.fields import Fields
from ingest.rules.providers.presentation import N_, Instruction, Option, Route
from ingest.rules.providers.reasons import PIX_REASONS, Advice, Reason
from ingest.rules.providers.registry import PROVIDERS, documented_types, situations
from ingest.rules.providers.request import Request
from ingest.rules.providers.story import HEX, Body, Person, Situation, Story, with_check_digits
from ingest.rules.signatures import Headers, Signature, Verdict, sign, well_formed

__all__ = [
    "CANCELLED_WORDS",
    "CLIENT",
    "FAILED_WORDS",
    "HEX",
    "KEY",
    "N_",
    "PAID_OUTSIDE",
    "PIX_REASONS",
    "PROVIDERS",
    "RETURNS",
    "TEST",
    "Advice",
    "Api",
    "Body",
    "Book",
    "Budget",
    "Call",
    "Credentials",
    "Direction",
    "Dispute",
    "Effect",
    "Facts",
    "Fields",
    "Gap",
    "Headers",
    "Instruction",
    "Kind",
    "Option",
    "Page",
    "Period",
    "Person",
    "Provider",
    "Query",
    "Question",
    "Reason",
    "Reply",
    "Request",
    "Resource",
    "Route",
    "Row",
    "Signature",
    "Situation",
    "State",
    "Story",
    "TokenRequest",
    "Unclear",
    "Verdict",
    "documented_types",
    "encode",
    "parse",
    "sign",
    "situations",
    "well_formed",
    "with_check_digits",
]
