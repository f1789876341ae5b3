"""Reads a whole file, accounting for every row in it: read, skipped or unreadable."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import date, tzinfo
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from ingest.rules.ledger.amounts import NumberFormat
from ingest.rules.ledger.cells import Cells, column_letter, is_blank, text_of
from ingest.rules.ledger.checks import Check
from ingest.rules.ledger.days import is_month_first
from ingest.rules.ledger.files import open_sheets
from ingest.rules.ledger.headers import (
    HEADER_SEARCH_ROWS,
    NO_COLUMN,
    Choices,
    Layout,
    Role,
    find_header,
    header_rank,
    lay_out,
)
from ingest.rules.ledger.limits import MAX_ROWS, Cause, LedgerRefused
from ingest.rules.ledger.rows import Draft, Flaw, Row, Skip, draft_row, is_shifted, reason_to_skip
from ingest.rules.ledger.sheet import Sheet
from ingest.rules.terms import caseless

SKIPPED_ROWS_LISTED = 100


@dataclass(frozen=True)
class Skipped:
    sheet: str
    line: int
    reason: Skip
    text: str


@dataclass
class Ledger:
    rows: list[Row] = field(default_factory=list)
    """The entries, readable or not."""
    skipped: Counter[Skip] = field(default_factory=Counter)
    listed: list[Skipped] = field(default_factory=list)
    """The first of the totals and texts that were skipped, for a person to check."""
    layouts: dict[str, Layout] = field(default_factory=dict)
    other_sheets: list[str] = field(default_factory=list)
    month_first: bool = False
    has_sides: bool = False
    """It has debit and credit columns or a side column, or is OFX."""
    period: tuple[date, date] | None = None
    """The first and last day that the file says it covers."""
    checks: list[Check] = field(default_factory=list)

    @property
    def has_amounts(self) -> bool:
        return any(layout.has_amounts for layout in self.layouts.values())

    def skip(self, sheet: str, line: int, reason: Skip, cells: Cells) -> None:
        self.skipped[reason] += 1
        if reason in (Skip.TOTAL, Skip.TEXT) and len(self.listed) < SKIPPED_ROWS_LISTED:
            self.listed.append(Skipped(sheet, line, reason, " · ".join(filter(None, map(text_of, cells)))[:200]))

    def to_json(self) -> dict[str, Any]:
        """All but the rows. Read, unreadable and skipped add up to the total."""
        unreadable = sum(row.problem is not None for row in self.rows)
        return {
            "total": len(self.rows) + self.skipped.total(),
            "read": len(self.rows) - unreadable,
            "unreadable": unreadable,
            "skipped": self.skipped.total(),
            "skipped_by_reason": dict(self.skipped),
            "skipped_rows": [asdict(skipped) for skipped in self.listed],
            "undated": sum(row.day is None for row in self.rows),
            "month_first": self.month_first,
            "has_amounts": self.has_amounts,
            "sheets": [
                {
                    "name": name,
                    "header_line": layout.line,
                    "columns": {role: layout.label(index) for role, index in layout.columns.items()},
                }
                for name, layout in self.layouts.items()
            ],
            "other_sheets": self.other_sheets,
            "checks": [check.to_json() for check in self.checks],
        }


def read_ledger(data: bytes, choices: Choices, zone: tzinfo) -> Ledger:
    return read_sheets(open_sheets(data), choices, zone)


def read_sheets(sheets: list[Sheet], choices: Choices, zone: tzinfo) -> Ledger:
    """Read the chosen sheets; with no choice, every visible one that has the columns."""
    names = {caseless(sheet.name): sheet.name for sheet in sheets}
    chosen = {caseless(name) for name in choices.sheets}
    if unknown := chosen - names.keys():
        raise LedgerRefused(Cause.NO_SUCH_SHEET, sheet=min(unknown), sheets=", ".join(names.values()))

    opened = [(sheet, rows, list(islice(rows, HEADER_SEARCH_ROWS))) for sheet in sheets for rows in [sheet.rows()]]
    wanted = {s.name: top for s, _, top in opened if (caseless(s.name) in chosen if chosen else not s.hidden)}
    ledger, layouts = Ledger(), _layouts(wanted, choices)
    for sheet, rest, top in opened:
        if sheet.name in layouts:
            _read_sheet(ledger, sheet, chain(top, rest), layouts[sheet.name], choices, zone)
        elif count := sum(1 for _ in chain(top, rest)):
            ledger.other_sheets.append(sheet.name)
            ledger.skipped[Skip.OTHER_SHEET] += count
    if not ledger.rows:
        raise LedgerRefused(Cause.EMPTY)
    if not chosen:
        _refuse_repeated_sheets(ledger)
    return ledger


def _layouts(tops: dict[str, list[tuple[int, Cells]]], choices: Choices) -> dict[str, Layout]:
    """The layout of each sheet that is to be read, from its first rows."""
    tops = {name: top for name, top in tops.items() if not all(is_blank(cells) for _, cells in top)}
    if len(tops) > 1 and not choices.sheets and Role.ID not in choices.columns:
        # A summary's "Referência" is no column of ids where another sheet has "ID externo".
        ranks = {name: max(header_rank(cells) for _, cells in top) for name, top in tops.items()}
        tops = {name: top for name, top in tops.items() if ranks[name] == max(ranks.values())}
    layouts, refusals = {}, []
    for name, top in tops.items():
        try:
            layouts[name] = _layout(top, choices, may_be_a_list=len(tops) == 1)
        except LedgerRefused as refusal:
            if choices.sheets or refusal.cause is Cause.AMBIGUOUS_COLUMN:
                raise
            refusals.append(refusal)
    if refusals and not layouts:  # The sheet that came nearest to being a ledger explains the refusal.
        raise max(refusals, key=lambda r: (r.cause is Cause.NO_AMOUNT_COLUMN, len(str(r.details))))
    return layouts


def _layout(top: list[tuple[int, Cells]], choices: Choices, may_be_a_list: bool) -> Layout:
    filled = [(index, text_of(cell)) for _, cells in top for index, cell in enumerate(cells) if not is_blank([cell])]
    line, names = find_header(top, choices)
    # One column is a list of ids, unless its cells are whole rows that were never split.
    plain = sum(not any(mark in text for mark in " ,;\t") for _, text in filled) + bool(line)
    if may_be_a_list and len({index for index, _ in filled}) == 1 and plain > len(filled) / 2:
        columns = {Role.ID.value: column_letter(filled[0][0]), Role.AMOUNT.value: NO_COLUMN}
        choices = replace(choices, columns={**columns, **choices.columns})
    return lay_out(line, names, choices)


def _read_sheet(
    ledger: Ledger, sheet: Sheet, rows: Iterator[tuple[int, Cells]], layout: Layout, choices: Choices, zone: tzinfo
) -> None:
    ledger.layouts[sheet.name] = first = layout
    ledger.has_sides |= layout.has_sides
    drafts: list[Draft] = []
    totals: list[Draft] = []
    for line, cells in rows:
        if is_blank(cells):
            ledger.skip(sheet.name, line, Skip.BLANK, cells)
            continue
        if line <= first.line or layout.is_repeated_in(cells):
            ledger.skip(sheet.name, line, Skip.TITLE if line < first.line else Skip.HEADER, cells)
            continue
        draft = draft_row(sheet.name, line, cells, layout, zone)
        if reason := reason_to_skip(draft, cells, len(drafts)):
            ledger.skip(sheet.name, line, reason, cells)
            if reason is Skip.TOTAL:
                totals.append(draft)
            if reason is Skip.HEADER:  # A further table, whose columns may lie elsewhere.
                layout = lay_out(line, [text_of(cell) for cell in cells], choices)
            continue
        if is_shifted(cells, layout, sheet.delimiter):
            draft.row.problem, draft.figures = None, ()
            draft.flag(Flaw.EXTRA_CELLS, Role.AMOUNT, layout.cell(cells, Role.AMOUNT))
        drafts.append(draft)
        if len(ledger.rows) + len(drafts) > MAX_ROWS:
            raise LedgerRefused(Cause.TOO_MANY_ROWS, limit=MAX_ROWS)

    _settle_amounts(drafts, totals, choices)
    month_first = is_month_first((draft.day for draft in drafts), choices.locale)
    ledger.month_first |= month_first
    for draft in _without_bare_totals(ledger, drafts):
        draft.row.day = draft.day.month_first if month_first else draft.day.day_first
        draft.row.currency = draft.row.currency or choices.currency
        ledger.rows.append(draft.row)


def _settle_amounts(drafts: list[Draft], totals: list[Draft], choices: Choices) -> None:
    numbers = NumberFormat(choices.locale)
    for draft in drafts:
        for _, figure, text in draft.figures:
            numbers.see(figure, draft.row.line, text)
    mark = numbers.decide([figure for total in totals for _, figure, _ in total.figures])
    # Some ledgers write every debit with a minus. In the others, a debit with a minus is one that was undone.
    debit_sign = -1 if any(value > 0 for draft in drafts for value in draft.values(mark, debit=True)) else 1
    for draft in drafts:
        for role, figure, text in draft.figures:
            # Where both marks occur, 3.000 could have been typed by either hand.
            has_two_values = None not in figure[:2] and figure.point != figure.comma
            if figure.value(mark) is None or (has_two_values and numbers.is_mixed):
                draft.flag(Flaw.OTHER_FORMAT, role, text)
                break
        else:
            if draft.figures:
                amount = sum(draft.values(mark, debit=False)) + debit_sign * sum(draft.values(mark, debit=True))
                draft.row.amount = amount * draft.layout.scale


def _without_bare_totals(ledger: Ledger, drafts: list[Draft]) -> Iterator[Draft]:
    """A total with no label gives itself away by equalling the rows above it, or those since the last total."""
    whole = section = Decimal(0)
    for draft in drafts:
        row = draft.row
        if draft.is_bare and draft is not drafts[0] and row.amount in (whole, section):
            ledger.skip(row.sheet, row.line, Skip.TOTAL, [text for _, _, text in draft.figures])
            section = Decimal(0)
        else:
            whole += row.amount or 0
            section += row.amount or 0
            yield draft


def _refuse_repeated_sheets(ledger: Ledger) -> None:
    """A copy, a filtered view or a pivot of another sheet would count its rows twice."""
    if len(ledger.layouts) == 1:
        return
    first_seen: dict[str, str] = {}
    sizes: Counter[str] = Counter()
    shared: Counter[tuple[str, str]] = Counter()
    for sheet, external_id in dict.fromkeys((row.sheet, row.external_id) for row in ledger.rows if row.external_id):
        sizes[sheet] += 1
        if (other := first_seen.setdefault(external_id, sheet)) != sheet:
            shared[other, sheet] += 1
    for (other, sheet), count in shared.items():
        if count > min(sizes[other], sizes[sheet]) / 2:
            raise LedgerRefused(Cause.REPEATED_SHEET, sheet=sheet, other=other)
