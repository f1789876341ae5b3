"""All that a provider imports from Recibo. docs/writing-a-provider.md describes it. Each package here is one."""

from ingest.rules.content import encode
from ingest.rules.content import payload as parse
from ingest.rules.facts import PAID_OUTSIDE, RETURNS, Direction, Dispute, Effect, Facts, Kind, State
from ingest.rules.providers.base import CANCELLED_WORDS, FAILED_WORDS, TEST, Provider
from ingest.rules.providers.fields import Fields
from ingest.rules.providers.presentation import N_, Instruction, Option, Route
from ingest.rules.providers.reasons import PIX_REASONS, Advice, Reason
from ingest.rules.providers.registry import PROVIDERS, documented_types, situations
from ingest.rules.providers.request import Request
from ingest.rules.providers.story import HEX, Body, Person, Situation, Story, with_check_digits
from ingest.rules.signatures import Headers, Signature, Verdict, sign, well_formed

__all__ = [
    "CANCELLED_WORDS",
    "FAILED_WORDS",
    "HEX",
    "N_",
    "PAID_OUTSIDE",
    "PIX_REASONS",
    "PROVIDERS",
    "RETURNS",
    "TEST",
    "Advice",
    "Body",
    "Direction",
    "Dispute",
    "Effect",
    "Facts",
    "Fields",
    "Headers",
    "Instruction",
    "Kind",
    "Option",
    "Person",
    "Provider",
    "Reason",
    "Request",
    "Route",
    "Signature",
    "Situation",
    "State",
    "Story",
    "Verdict",
    "documented_types",
    "encode",
    "parse",
    "sign",
    "situations",
    "well_formed",
    "with_check_digits",
]
