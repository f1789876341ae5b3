"""Reads one row's cells, as far as that is possible without the rest of its columns."""

import re
from dataclasses import dataclass
from datetime import date, tzinfo
from decimal import Decimal
from enum import StrEnum

from ingest.rules.ledger.amounts import Figure, currency_of, figure_of
from ingest.rules.ledger.cells import Cell, Cells, column_letter, is_blank, text_of
from ingest.rules.ledger.days import NO_DAY, Day, day_of
from ingest.rules.ledger.headers import Layout, Role
from ingest.rules.ledger.ids import END_TO_END_ID, MAX_ID_LENGTH, ids_in
from ingest.rules.ledger.labels import Label
from ingest.rules.ledger.words import CANCELLED, Topic, Vocabulary, Word, is_raised, plain_words

RUINED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
FORMULA_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/[AD]")
NO_AMOUNT = re.compile(r"(R?\$)?\s*[-–—]?")  # An accountant's "R$ -" is an empty cell.
UNDOING = ("estorno", "devoluç", "devoluc", "reembolso", "reversa", "reversi", "reverso", "refund", "chargeback")


class Flaw(StrEnum):
    NO_ID = "no_id"
    RUINED_ID = "ruined_id"
    BAD_ID = "bad_id"
    NO_AMOUNT = "no_amount"
    BAD_AMOUNT = "bad_amount"
    OTHER_FORMAT = "other_format"
    BAD_CURRENCY = "bad_currency"
    EXTRA_CELLS = "extra_cells"
    UNKNOWN_SIDE = "unknown_side"
    UNKNOWN_TYPE = "unknown_type"
    UNKNOWN_STATUS = "unknown_status"
    MAYBE_FOOTER = "maybe_footer"


@dataclass(frozen=True, slots=True)
class Problem:
    flaw: Flaw
    column: str
    value: str


@dataclass(slots=True)
class Row:
    sheet: str
    line: int
    external_id: str
    """Empty if it cannot be read."""
    amount: Decimal | None = None
    """Signed as the file has it: a credit or a plus is positive, once sides and reversals are applied."""
    currency: str = ""
    day: date | None = None
    end_to_end_id: str = ""
    problem: Problem | None = None
    void: bool = False
    """The file calls it cancelled, failed or unpaid, so it expects nothing. Its amount is still the one written."""
    ids: tuple[str, ...] = ()
    """Other words that could be a payment's id, from an OFX entry or a bank row's memo."""
    standalone: bool = False
    """A bank's entry, which is never summed with another. It may have no external_id and yet no problem."""
    lacks_side: bool = False
    """A reversal whose sign is a guess, so that its direction is not to be judged."""
    label: str = ""
    """What a row with no external_id says, less its numbers. It may name a person."""

    @property
    def name(self) -> str:
        """What a person's choice to skip it is remembered by."""
        return self.label or self.external_id


@dataclass(slots=True)
class Draft:
    """A row whose amount and day wait for their columns' formats."""

    row: Row
    layout: Layout
    day: Day
    figures: tuple[Figure | None, ...] = ()
    """One for each of the layout's columns of money. Empty if none can be read."""
    balance: Figure | None = None
    side: Word | None = None
    type: Word | None = None
    status: Word | None = None
    is_undoing: bool = False
    """Its memo begins as a reversal's does."""
    is_bare: bool = False
    """It holds nothing but numbers, so it may be a total that has no label."""
    label: Label | None = None
    """It is no entry, but a total, a balance or a count."""
    is_skipped: bool = False
    """A person said to skip it. The file's own totals may still include it."""

    def flag(self, flaw: Flaw, role: Role, value: Cell) -> None:
        """The first flaw found is the one that is named."""
        column = column_letter(self.layout.columns[role]) if role in self.layout.columns else ""
        self.row.problem = self.row.problem or Problem(flaw, column, text_of(value)[:100])


class RowReader:
    """For the rows under one header. It looks their columns up once, since a file may have half a million."""

    def __init__(self, sheet: str, layout: Layout, vocabulary: Vocabulary, zone: tzinfo) -> None:
        self.sheet, self.layout, self.vocabulary, self.zone = sheet, layout, vocabulary, zone
        at = layout.columns.get
        self.id, self.end_to_end_id, self.date = at(Role.ID), at(Role.END_TO_END_ID), at(Role.DATE)
        self.side, self.type, self.status = at(Role.SIDE), at(Role.TYPE), at(Role.STATUS)
        self.currency, self.memo, self.balance = at(Role.CURRENCY), at(Role.MEMO), at(Role.BALANCE)
        self.money = [(role, layout.columns[role]) for role in layout.money]
        self.width = max([0, *layout.columns.values(), *layout.flags]) + 1
        self.not_prose = {at(role) for role in (Role.DATE, Role.CURRENCY, Role.BALANCE, *layout.money)}

    def draft(self, line: int, cells: Cells) -> Draft:
        if len(cells) < self.width:
            cells = [*cells, *[""] * (self.width - len(cells))]
        row = Row(self.sheet, line, "")
        draft = Draft(row, self.layout, NO_DAY if self.date is None else day_of(cells[self.date], self.zone))
        memo = "" if self.memo is None else str(cells[self.memo])
        self._read_ids(draft, cells, memo)
        if self.money:
            self._read_money(draft, cells)
        if self.balance is not None:
            draft.balance = figure_of(cells[self.balance])
        if self.side is not None:
            draft.side = self.vocabulary.word(Topic.SIDE, cells[self.side])
        if self.type is not None:
            draft.type = self.vocabulary.word(Topic.SIDE, cells[self.type])
        if self.status is not None:
            draft.status = self.vocabulary.word(Topic.STATUS, cells[self.status], self.layout.names[self.status])
        if draft.type and not draft.type.meaning and CANCELLED.fullmatch(plain_words(draft.type.text)):
            draft.status, draft.type = self.vocabulary.word(Topic.STATUS, draft.type.text), None
        for index in self.layout.flags:
            if is_raised(cells[index]):
                draft.status = self.vocabulary.word(Topic.STATUS, self.layout.names[index])
        draft.is_undoing = memo[:12].lower().lstrip().startswith(UNDOING)
        if not row.external_id and not row.end_to_end_id and draft.day == NO_DAY and self.id is not None:
            draft.is_bare = all(figure_of(cell) or is_blank([cell]) or currency_of(text_of(cell)) for cell in cells)
        return draft

    def _read_ids(self, draft: Draft, cells: Cells, memo: str) -> None:
        row = draft.row
        if self.end_to_end_id is not None and not is_blank([cells[self.end_to_end_id]]):
            row.end_to_end_id = text_of(cells[self.end_to_end_id])[:MAX_ID_LENGTH]
        cell = "" if self.id is None else cells[self.id]
        if is_blank([cell]):
            self._read_without_id(draft, cells, memo)
            return
        text = text_of(cell)
        is_mangled = not isinstance(cell, str | int | float) or (isinstance(cell, int) and abs(cell) >= 10**15)
        if is_mangled or ("+" in text and RUINED_ID.fullmatch(text)):
            draft.flag(Flaw.RUINED_ID, Role.ID, cell)
            row.label = text
        elif len(text) > MAX_ID_LENGTH or (text[:1] == "#" and FORMULA_ERROR.fullmatch(text)):
            draft.flag(Flaw.BAD_ID, Role.ID, cell)
            row.label = text[:100]
        else:
            row.external_id = text
            if not text.strip("0"):  # Banks write the document 0 beside whatever has none.
                row.label = _label([text_of(memo)])
            if len(memo) >= 32 and not row.end_to_end_id:
                row.ids = tuple(END_TO_END_ID.findall(memo, 0, 2000))

    def _read_without_id(self, draft: Draft, cells: Cells, memo: str) -> None:
        row = draft.row
        texts = [text_of(cell) for index, cell in enumerate(cells) if cell != "" and index not in self.not_prose]
        row.label = _label([text_of(memo)]) or _label(texts) or _label(list(map(text_of, cells)), numbers=True)
        if row.end_to_end_id:
            return
        ids = ids_in([memo, *texts])
        if ids and END_TO_END_ID.fullmatch(ids[0]):
            row.end_to_end_id = ids[0]
        if row.end_to_end_id or self.id is None:
            row.standalone, row.ids = True, ids
        else:
            draft.flag(Flaw.NO_ID, Role.ID, "")

    def _read_money(self, draft: Draft, cells: Cells) -> None:
        figures = []
        currencies: set[str | None] = set()
        for role, index in self.money:
            if figure := figure_of(cells[index]):
                currencies.add(figure.currency)
            elif not NO_AMOUNT.fullmatch(text_of(cells[index])):
                draft.flag(Flaw.BAD_AMOUNT, role, cells[index])
                return
            figures.append(figure)
        if not currencies:
            role, index = self.money[0]
            draft.flag(Flaw.NO_AMOUNT, role, cells[index])
            return
        stated = "" if self.currency is None else cells[self.currency]
        if stated != "":
            currencies.add(currency_of(text_of(stated)))
        currencies.discard("")
        if None in currencies or len(currencies) > 1:
            draft.flag(Flaw.BAD_CURRENCY, Role.CURRENCY, stated)
            return
        draft.row.currency = next(iter(currencies), None) or self.layout.currency
        draft.figures = tuple(figures)


def _label(texts: list[str], numbers: bool = False) -> str:
    """With no `numbers` it is the same next month, when the dates and documents differ."""
    words = " ".join(texts)[:300].split()
    wordy = [word for word in words if word.isalpha() or not re.search(r"\d", word)]
    return " ".join(words if numbers and is_blank(wordy) else wordy)[:100]


def is_shifted(cells: Cells, layout: Layout, delimiter: str) -> bool:
    """Whether an unquoted delimiter, such as the comma in 150,00, may have moved the row's cells."""
    if not delimiter or not layout.line or len(cells) <= len(layout.names):
        return False
    if delimiter != "," and set(layout.columns.values()) <= {0, 1}:
        return False
    after = layout.columns.get(Role.AMOUNT, len(cells)) + 1
    has_cents = delimiter == "," and any(re.fullmatch(r"\d\d?|\d{3}\.\d+", str(c)) for c in cells[after : after + 1])
    named = max(index for index, name in enumerate(layout.names) if name) + 1
    return has_cents or not is_blank(cells[named:])
