from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto

from ingest.models.sources import Source
from ingest.rules.persons import Person


class Erased(StrEnum):
    """What a certificate counts."""

    PAYMENTS = auto()
    EVENTS = auto()
    DELIVERIES = auto()
    REFUSALS = auto()  # Deliveries in the quarantine, which can no longer be recovered.
    RUNS = auto()
    NOTES = auto()
    ATTACHMENTS = auto()
    LEDGERS = auto()
    TEXTS = auto()
    SESSIONS = auto()
    # What stays.
    KEPT_IDS = auto()  # Payments and events with an id that is, or holds, one of the person's values.
    NAMESAKES = auto()  # 1 if someone else has the same name, and then
    AMBIGUOUS = auto()  # the payments that were seen to have only that name.


@dataclass(frozen=True)
class Batch:
    """Some of one source's rows, erased in one transaction by that source's one writer."""

    source: Source
    now: datetime
    person: Person | None = None  # Who asked, if it is not by age.
    counts: Counter[str] = field(default_factory=Counter)
