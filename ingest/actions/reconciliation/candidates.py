"""Payments that a row which is only in the ledger may mean."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from django.db.models import Q, QuerySet

from ingest.actions.reconciliation.grouping import payments_named
from ingest.actions.reconciliation.snapshots import manual_matches_of, payments_of
from ingest.models.payments import Payment
from ingest.models.reconciliations import Line, Reconciliation
from ingest.rules.matching import NO_CURRENCY, Outcome, minor_unit, rounded
from ingest.rules.terms import words_of

CANDIDATES_A_REASON = 10
LONGEST_PADDED_ID = 40
MOST_COMPARED = 20_000
UNLISTED = (Outcome.ONLY_AT_PROVIDER, Outcome.UNREFERENCED)


class Likeness(StrEnum):
    PROVIDER_ID = "provider_id"
    CASE = "case"
    ZEROS = "zeros"
    PUNCTUATION = "punctuation"
    AMOUNT = "amount"
    AMOUNT_AND_DAY = "amount_and_day"
    NAMED = "named"


@dataclass(frozen=True)
class Candidate:
    payment: Payment
    likeness: Likeness


@dataclass(frozen=True)
class Suggestion:
    row: Line
    unlisted: Line  # Its one payment is the one suggested.
    likeness: Likeness

    @property
    def key(self) -> str:
        return f"{self.row.pk}-{self.unlisted.payment_ids[0]}"


def candidates_for(line: Line, typed: str = "") -> list[Candidate]:
    """The likeliest first, leaving out payments that are linked already. `typed` may be an id of any payment."""
    if line.outcome != Outcome.ONLY_IN_LEDGER:
        return []
    sources, written = list(line.reconciliation.sources.all()), line.external_id or ""
    free = payments_of(sources).exclude(pk__in=[payment.pk for payment, _ in manual_matches_of(sources)])
    unlisted = line.reconciliation.lines.filter(outcome__in=UNLISTED)

    def having(*ids: str) -> Q:
        return Q(pk__in=[pk for found in payments_named(sources, set(ids) - {""}).values() for pk, _ in found])

    searches = {Likeness.PROVIDER_ID: having(written, line.end_to_end_id)}
    if typed:
        number = re.fullmatch(r"#(\d{1,18})", typed)
        searches = {Likeness.NAMED: having(typed) | Q(external_id=typed) | Q(pk=number and int(number[1]))} | searches
    if written:
        names = unlisted.exclude(external_id=None).values_list("external_id", flat=True)[:MOST_COMPARED]
        alike, bare = [name for name in names if name and _bare(name) == _bare(written)], written.lstrip("0")
        spellings = [written.lower(), written.upper(), *(name for name in alike if name.lower() == written.lower())]
        searches |= {
            Likeness.CASE: Q(external_id__in=spellings),
            Likeness.ZEROS: Q(external_id__in=["0" * zeros + bare for zeros in range(LONGEST_PADDED_ID - len(bare))]),
            Likeness.PUNCTUATION: Q(external_id__in=alike),
        }
    searches[Likeness.AMOUNT] = Q(pk__in=_of_its_amount(line, unlisted))
    found: dict[int, Candidate] = {}
    for likeness, search in searches.items():
        for payment in free.filter(search).exclude(external_id=written).order_by("-id")[:CANDIDATES_A_REASON]:
            found.setdefault(payment.pk, Candidate(payment, likeness))
    return list(found.values())


def _of_its_amount(line: Line, unlisted: QuerySet[Line]) -> list[int]:
    """Payments that the file lacks, the nearest in time."""
    if line.expected is None:
        return []
    half = minor_unit(line.currency) / 2
    alike = unlisted.filter(actual__gte=line.expected - half, actual__lt=line.expected + half)
    alike = alike if line.currency == NO_CURRENCY else alike.filter(currency=line.currency)
    days = list(alike.values_list("day", "payment_ids__0")[:MOST_COMPARED])
    days.sort(key=lambda found: abs((found[0] or date.min) - (line.day or date.min)))
    return [payment_id for _, payment_id in days[:CANDIDATES_A_REASON]]


def suggestions_for(reconciliation: Reconciliation) -> list[Suggestion]:
    """Rows and unlisted payments of one amount that are alike in id, or else in day, where neither has a rival."""
    links = {payment.pk: name for payment, name in manual_matches_of(list(reconciliation.sources.all()))}
    names, lines = set(links.values()), reconciliation.lines.order_by("id")
    rows = lines.filter(outcome=Outcome.ONLY_IN_LEDGER, expected__gt=0)[:MOST_COMPARED]
    unlisted = lines.filter(outcome__in=UNLISTED, payment_ids__len=1, actual__gt=0)[:MOST_COMPARED]
    left = [line for line in rows if line.subject not in names]
    left += [line for line in unlisted if line.payment_ids[0] not in links]
    by_id = _pairs(left, lambda line: _bare(line.external_id or ""))
    paired = {line.pk for pair in by_id for line in pair}
    by_day = _pairs([line for line in left if line.pk not in paired], lambda line: line.day)
    found = [Suggestion(row, other, _likeness(row.external_id or "", other.external_id or "")) for row, other in by_id]
    return found + [Suggestion(row, other, Likeness.AMOUNT_AND_DAY) for row, other in by_day]


def _pairs(lines: Sequence[Line], trait: Callable[[Line], Hashable]) -> list[tuple[Line, Line]]:
    """`lines` has the file's rows first."""
    alike = defaultdict(list)
    for line in lines:
        if own := trait(line):
            amount = line.expected or line.actual
            alike[own, line.currency, amount and rounded(amount, line.currency)].append(line)
    return [(two[0], two[1]) for two in alike.values() if len(two) == 2 and two[0].rows and not two[1].rows]


def _likeness(written: str, theirs: str) -> Likeness:
    if written.lower() == theirs.lower():
        return Likeness.CASE
    return Likeness.ZEROS if written.lstrip("0") == theirs.lstrip("0") else Likeness.PUNCTUATION


def _bare(external_id: str) -> str:
    return "".join(words_of(external_id)).lstrip("0")
