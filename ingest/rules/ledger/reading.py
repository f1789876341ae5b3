"""Reads a whole file, accounting for every row in it: read, skipped or unreadable."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import date, tzinfo
from itertools import chain, islice
from typing import Any

from ingest.rules.ledger.amounts import figure_of
from ingest.rules.ledger.cells import Cells, column_letter, is_blank, text_of
from ingest.rules.ledger.checks import Check, check
from ingest.rules.ledger.columns import lay_out
from ingest.rules.ledger.days import NO_DAY, is_month_first
from ingest.rules.ledger.files import open_sheets
from ingest.rules.ledger.footers import mark_footers
from ingest.rules.ledger.headers import (
    HEADER_SEARCH_ROWS,
    NO_COLUMN,
    Choices,
    Layout,
    Role,
    find_header,
    header_rank,
    key_of_name,
)
from ingest.rules.ledger.labels import Label, Sum
from ingest.rules.ledger.limits import MAX_ROWS, Cause, LedgerRefused
from ingest.rules.ledger.rows import Draft, Flaw, Row, RowReader, is_shifted
from ingest.rules.ledger.sheet import Sheet
from ingest.rules.ledger.signs import apply_words, read_amounts
from ingest.rules.ledger.skipping import Skip, is_text, label_in, total_in
from ingest.rules.ledger.titles import currency_in, period_in
from ingest.rules.ledger.words import FLOW, SIDES, Meaning, Topic, Vocabulary, Word, plain_words
from ingest.rules.masking import mask_text
from ingest.rules.terms import caseless

CHECKS_LISTED = 20
WORDS_LISTED = 40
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
    words: list[Word] = field(default_factory=list)
    """Those of its sides, types and statuses, and the names of rows that were skipped or that a person chose."""

    @property
    def has_amounts(self) -> bool:
        return any(layout.has_amounts for layout in self.layouts.values())

    @property
    def is_bank_statement(self) -> bool:
        """A ledger with a few rows that have no id is still a ledger."""
        return sum(row.standalone for row in self.rows) > len(self.rows) / 2

    @property
    def names_money_in(self) -> bool:
        """Its sides are all words such as Entrada and Saída, which unlike credit and debit have one meaning."""
        sides = [plain_words(word.text) for word in self.words if word.topic is Topic.SIDE and word.meaning in SIDES]
        for layout in self.layouts.values():
            sides += [key_of_name(layout.names[layout.columns[role]]) for role in layout.money if role != Role.AMOUNT]
        return self.has_sides and bool(sides) and all(map(FLOW.fullmatch, sides))

    def skip(self, sheet: str, line: int, reason: Skip, cells: Cells) -> None:
        self.skipped[reason] += 1
        if reason in (Skip.TOTAL, Skip.TEXT, Skip.CHOSEN) and len(self.listed) < SKIPPED_ROWS_LISTED:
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
            "words": [
                {"of": word.topic, "text": mask_text(word.text), "meaning": word.meaning, "rows": word.rows}
                for word in self.words
                if word.meaning and word.text and word.topic is not Topic.ROW
            ][:WORDS_LISTED],
            "checks": [one.to_json() for one in sorted(self.checks, key=lambda one: one.agrees)[:CHECKS_LISTED]],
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
    wanted = [(s, top) for s, _, top in opened if (caseless(s.name) in chosen if chosen else not s.hidden)]
    ledger, layouts, vocabulary = Ledger(), _layouts(wanted, choices), Vocabulary(choices.meanings)
    for sheet, rest, top in opened:
        if sheet.name in layouts:
            reader = SheetReader(ledger, sheet, choices, vocabulary, zone)
            reader.read(chain(top, rest), layouts[sheet.name])
        elif count := sum(1 for _ in chain(top, rest)):
            ledger.other_sheets.append(sheet.name)
            ledger.skipped[Skip.OTHER_SHEET] += count
    if not ledger.rows:
        raise LedgerRefused(Cause.EMPTY)
    if not chosen:
        _refuse_repeated_sheets(ledger)
    ledger.words = [word for word in vocabulary.words.values() if word.rows]
    # Some banks give the day of the export as the period, so it counts only if it holds every row.
    days = {row.day for row in ledger.rows if row.day}
    if ledger.period and not all(ledger.period[0] <= day <= ledger.period[1] for day in days):
        ledger.period = None
    return ledger


def _layouts(sheets: list[tuple[Sheet, list[tuple[int, Cells]]]], choices: Choices) -> dict[str, Layout]:
    """The layout of each sheet that is to be read, from its first rows."""
    if sheets and sheets[0][0].header:
        return {
            sheet.name: lay_out(0, list(sheet.header), replace(choices, columns={**sheet.columns, **choices.columns}))
            for sheet, _ in sheets
        }
    tops = {sheet.name: top for sheet, top in sheets}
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
    layout = lay_out(line, names, choices, [cells for number, cells in top if number > line])
    return replace(layout, currency=layout.currency or currency_in(cells for number, cells in top if number < line))


class SheetReader:
    """Adds one sheet to a ledger."""

    def __init__(self, ledger: Ledger, sheet: Sheet, choices: Choices, vocabulary: Vocabulary, zone: tzinfo) -> None:
        self.ledger, self.sheet, self.choices, self.vocabulary, self.zone = ledger, sheet, choices, vocabulary, zone
        self.drafts: list[Draft] = []  # Entries, and the totals and balances between them.
        self.entries = 0
        self.titles: list[Cells] = []

    def read(self, rows: Iterator[tuple[int, Cells]], layout: Layout) -> None:
        ledger, name = self.ledger, self.sheet.name
        ledger.layouts[name] = layout
        header_line, reader = layout.line, RowReader(name, layout, self.vocabulary, self.zone)
        for line, cells in rows:
            if is_blank(cells):
                ledger.skip(name, line, Skip.BLANK, cells)
            elif line <= header_line:
                ledger.skip(name, line, Skip.TITLE if line < header_line else Skip.HEADER, cells)
                self.titles.append(cells)
            elif (draft := reader.draft(line, cells)).figures or not _is_header(cells, reader.layout):
                self._add(draft, cells)
            else:
                ledger.skip(name, line, Skip.HEADER, cells)
                if not reader.layout.is_repeated_in(cells):  # A further table, whose columns may lie elsewhere.
                    further = lay_out(line, [text_of(cell) for cell in cells], self.choices)
                    reader = RowReader(name, further, self.vocabulary, self.zone)
        if self.sheet.closing_balance:
            line, cell = self.sheet.closing_balance
            closing = Draft(Row(name, line, ""), layout, NO_DAY, balance=figure_of(cell), label=Label(Sum.CLOSING))
            self.drafts.append(closing)
        self._finish()

    def _add(self, draft: Draft, cells: Cells) -> None:
        row, layout = draft.row, draft.layout
        named = self.vocabulary.row(row.name)
        chosen = named and named.chosen
        if chosen is not Meaning.ENTRY:
            draft.label = label_in(draft, cells, self.entries)
        if draft.label:
            if draft.label == Label(Sum.TOTAL) and not draft.figures and len(layout.money) == 1:
                draft.figures = total_in(cells)
            self.ledger.skip(row.sheet, row.line, Skip.TOTAL, cells)
            named = self.vocabulary.word(Topic.ROW, row.name)
            named.usual = Meaning.SKIP
        elif not chosen and layout.money and not draft.figures and is_text(draft, cells, self.entries):
            self.ledger.skip(row.sheet, row.line, Skip.TEXT, cells)
            return
        else:
            self.entries += 1
            draft.is_skipped = chosen is Meaning.SKIP
            for word in (draft.side, draft.type, draft.status):
                if word:
                    word.rows += 1
                    draft.is_skipped |= word.chosen is Meaning.SKIP
            if draft.is_skipped:
                self.ledger.skip(row.sheet, row.line, Skip.CHOSEN, cells)
            elif chosen and row.problem and row.problem.flaw is Flaw.NO_ID and draft.figures:
                row.problem, row.standalone = None, True
            if (
                not draft.is_skipped
                and len(cells) > len(layout.names)
                and is_shifted(cells, layout, self.sheet.delimiter)
            ):
                row.problem, draft.figures = None, ()
                draft.flag(Flaw.EXTRA_CELLS, Role.AMOUNT, layout.cell(cells, Role.AMOUNT))
        if named:
            named.rows += 1
        self.drafts.append(draft)
        if len(self.ledger.rows) + self.entries > MAX_ROWS:
            raise LedgerRefused(Cause.TOO_MANY_ROWS, limit=MAX_ROWS)

    def _finish(self) -> None:
        ledger, choices = self.ledger, self.choices
        entries = [draft for draft in self.drafts if not draft.label]
        mark = read_amounts(entries, [draft for draft in self.drafts if draft.label], choices.locale)
        ledger.has_sides |= apply_words(entries, may_find_sides=choices.columns.get(Role.SIDE) != NO_COLUMN)
        ledger.has_sides |= bool(self.sheet.bank) or any(draft.layout.has_sides for draft in entries)
        mark_footers(entries, self.vocabulary)
        month_first = is_month_first((draft.day for draft in entries), choices.locale)
        ledger.month_first |= month_first
        for draft in entries:
            row = draft.row
            if draft.label:
                ledger.skip(row.sheet, row.line, Skip.TOTAL, [figure.text for figure in draft.figures if figure])
            elif not draft.is_skipped:
                row.day = draft.day[month_first]
                row.currency = row.currency or choices.currency
                ledger.rows.append(row)
        ledger.checks += check(self.drafts, mark)
        if period := self.sheet.period or period_in(self.titles, month_first, self.zone):
            days = (*period, *(ledger.period or ()))
            ledger.period = min(days), max(days)


def _is_header(cells: Cells, layout: Layout) -> bool:
    return layout.is_repeated_in(cells) or bool(len(cells) > 1 and header_rank(cells))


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
