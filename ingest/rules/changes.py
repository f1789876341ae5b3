"""The words of the journal, and the keys of its changes."""

from enum import StrEnum, auto


class ChangeType(StrEnum):
    PENDING = "payment.pending"
    SETTLED = "payment.settled"
    FAILED = "payment.failed"
    RETURNED = "payment.returned"
    REVERSED = "payment.reversed"
    DISPUTED = "payment.disputed"
    CONFLICTED = "payment.conflicted"
    CORRECTED = "payment.corrected"


class Origin(StrEnum):
    WEBHOOK = auto()
    HAND = auto()
    REBUILD = auto()
    MIGRATION = auto()
