"""Finds the totals and footers that no known label gave away, by their amounts and their place."""

import re
from collections.abc import Sequence

from ingest.rules.ledger.days import NO_DAY
from ingest.rules.ledger.headers import Role
from ingest.rules.ledger.labels import Label, Sum
from ingest.rules.ledger.rows import Draft, Flaw
from ingest.rules.ledger.words import Vocabulary
from ingest.rules.money import ZERO

DIGIT = re.compile(r"\d")


def mark_footers(entries: Sequence[Draft], vocabulary: Vocabulary) -> None:
    if any(draft.is_bare for draft in entries):
        _label_bare_totals(entries)
    end = len(entries)
    while end and entries[end - 1].day == NO_DAY and not _has_numbered_id(entries[end - 1]):
        end -= 1
    if 1 < end < len(entries):
        _question_last_rows(entries[:end], entries[end:], vocabulary)


def _label_bare_totals(entries: Sequence[Draft]) -> None:
    """A total with no label equals the rows above it, or those since the last total."""
    whole = section = ZERO
    for draft in entries:
        if draft.is_bare and draft is not entries[0] and draft.row.amount in (whole, section):
            draft.label, section = Label(Sum.PART), ZERO
        else:
            whole += draft.row.amount or 0
            section += draft.row.amount or 0


def _question_last_rows(above: Sequence[Draft], last: Sequence[Draft], vocabulary: Vocabulary) -> None:
    """Under rows that all have a date or a numbered id, one with neither is doubted if it is prose or their sum."""
    if not all(draft.day != NO_DAY or _has_numbered_id(draft) or not draft.row.external_id for draft in above):
        return
    total = sum((draft.row.amount or 0 for draft in above if not draft.label), ZERO)
    for draft in last:
        row = draft.row
        if row.amount is None or row.problem or draft.label or vocabulary.row(row.name):
            continue
        if " " in row.external_id or row.standalone or abs(row.amount) == abs(total):
            draft.flag(Flaw.MAYBE_FOOTER, Role.ID if row.external_id else draft.layout.money[0], row.name)
            row.amount = None


def _has_numbered_id(draft: Draft) -> bool:
    """Not "Apurado em 30/04/2026": a number in prose is no id's."""
    words = (draft.row.external_id or draft.row.end_to_end_id).split()
    return len(words) < 3 and any(map(DIGIT.search, words))
