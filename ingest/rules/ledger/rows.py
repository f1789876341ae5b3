"""What one row below the header is: an entry, an entry that cannot be read, or something to skip."""

import re
from dataclasses import dataclass
from datetime import date, tzinfo
from decimal import Decimal
from enum import StrEnum

from ingest.rules.ledger.amounts import DEBIT_MARKS, Figure, currency_of, figure_of
from ingest.rules.ledger.cells import Cell, Cells, column_letter, is_blank, text_of
from ingest.rules.ledger.days import NO_DAY, Day, day_of
from ingest.rules.ledger.headers import MONEY, Layout, Role, header_rank
from ingest.rules.terms import caseless

MAX_ID_LENGTH = 255
RUINED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
NO_AMOUNT = re.compile(r"(R?\$)?\s*[-–—]?")  # An accountant's "R$ -" is an empty cell.
DEBITS = {*DEBIT_MARKS, "debit", "debito", "saida", "salida", "egreso"}

_SUM = "tota(?:l|ls|is|les|lizador)|soma|somatorio|suma|sumas|sum|saldo|balance"
_TOTAL = f"(?:(?:grand?|valor|monto) )?(?:sub-? ?)?(?:{_SUM})"
_QUALIFIER = "d[aeo]s?|del|of|for|por|e[mn]|a|ge(ne)?ral|anterior|inicial|final|atual|actual|brl|cop|usd|r"
TOTAL = re.compile(rf"\W*{_TOTAL}(\W*|\s*[:(].*|\s+(({_QUALIFIER})\b|\d).*)", re.DOTALL)
# Without a date, a row needs less to be a total: "Total novembro", or Excel's subtotal "po-1001 Total".
LOOSE_TOTAL = re.compile(rf"\W*{_TOTAL}\s.*|.*\s{_TOTAL}\W*", re.DOTALL)
JOINED_ID = re.compile(r"[\w.-]+(:[\w.-]+)+")  # "saldo:1001" is an id, and "Saldo: novembro" is not.
PROSE = re.compile(r".*:(\s.*)?|\S+(\s+\S+){2,}|\D+\s\D+|(pagina|page|pag\.) .*", re.DOTALL)


class Skip(StrEnum):
    BLANK = "blank"
    TITLE = "title"
    HEADER = "header"
    TOTAL = "total"
    TEXT = "text"
    OTHER_SHEET = "other_sheet"


class Flaw(StrEnum):
    NO_ID = "no_id"
    RUINED_ID = "ruined_id"
    BAD_ID = "bad_id"
    NO_AMOUNT = "no_amount"
    BAD_AMOUNT = "bad_amount"
    OTHER_FORMAT = "other_format"
    BAD_CURRENCY = "bad_currency"
    EXTRA_CELLS = "extra_cells"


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
    """The file calls it cancelled or failed, so it expects nothing. Its amount is still the one written."""
    ids: tuple[str, ...] = ()
    """Other words that could be a payment's id, from an OFX entry or a bank row's memo."""
    standalone: bool = False
    """A bank's entry, which is never summed with another. It may have no external_id and yet no problem."""


@dataclass(slots=True)
class Draft:
    """A row whose amount and day wait for their columns' formats."""

    row: Row
    layout: Layout
    figures: tuple[tuple[Role, Figure, str], ...]
    day: Day
    is_debit: bool
    is_bare: bool
    """It holds nothing but numbers, so it may be a total that has no label."""

    def values(self, mark: str, debit: bool) -> list[Decimal]:
        """Its debits, or its other amounts, as they are written."""
        figures = (figure for role, figure, _ in self.figures if (self.is_debit or role is Role.DEBIT) == debit)
        return [value for figure in figures if (value := figure.value(mark)) is not None]

    def flag(self, flaw: Flaw, role: Role, value: Cell) -> None:
        """The first flaw found is the one that is named."""
        column = column_letter(self.layout.columns[role]) if role in self.layout.columns else ""
        self.row.problem = self.row.problem or Problem(flaw, column, text_of(value)[:100])


def draft_row(sheet: str, line: int, cells: Cells, layout: Layout, zone: tzinfo) -> Draft:
    row = Row(sheet, line, "", end_to_end_id=text_of(layout.cell(cells, Role.END_TO_END_ID))[:MAX_ID_LENGTH])
    day = day_of(layout.cell(cells, Role.DATE), zone)
    draft = Draft(row, layout, (), day, caseless(text_of(layout.cell(cells, Role.SIDE))) in DEBITS, is_bare=False)
    _read_id(draft, layout.cell(cells, Role.ID))
    if layout.has_amounts:
        _read_money(draft, cells)
    if not row.external_id and day == NO_DAY:
        draft.is_bare = all(figure_of(cell) or is_blank([cell]) or currency_of(text_of(cell)) for cell in cells)
    return draft


def _read_id(draft: Draft, cell: Cell) -> None:
    text = text_of(cell)
    if is_blank([cell]):
        draft.flag(Flaw.NO_ID, Role.ID, cell)
    elif RUINED_ID.fullmatch(text) or not isinstance(cell, str | int | float) or _is_too_long_a_number(cell):
        draft.flag(Flaw.RUINED_ID, Role.ID, cell)
    elif len(text) > MAX_ID_LENGTH or re.fullmatch(r"#[A-Z/0]+[!?]|#N/[AD]", text):
        draft.flag(Flaw.BAD_ID, Role.ID, cell)
    else:
        draft.row.external_id = text


def _is_too_long_a_number(cell: Cell) -> bool:
    return isinstance(cell, int) and abs(cell) >= 10**15


def _read_money(draft: Draft, cells: Cells) -> None:
    layout = draft.layout
    roles = [role for role in MONEY if role in layout.columns]
    figures = []
    for role in roles:
        cell = layout.cell(cells, role)
        if figure := figure_of(cell):
            figures.append((role, figure, text_of(cell)))
        elif not NO_AMOUNT.fullmatch(text_of(cell)):
            draft.flag(Flaw.BAD_AMOUNT, role, cell)
            return
    if not figures:
        draft.flag(Flaw.NO_AMOUNT, roles[0], layout.cell(cells, roles[0]))
        return
    stated = layout.cell(cells, Role.CURRENCY)
    currencies = {currency_of(text_of(stated)), *(figure.currency for _, figure, _ in figures)} - {""}
    if None in currencies or len(currencies) > 1:
        draft.flag(Flaw.BAD_CURRENCY, Role.CURRENCY, stated)
        return
    draft.row.currency = next(iter(currencies), None) or layout.currency
    draft.figures = tuple(figures)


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


def reason_to_skip(draft: Draft, cells: Cells, rows_read: int) -> Skip | None:
    """Why a row is no entry. When in doubt it is one, since an unreadable entry is listed and a skipped row is not."""
    layout, external_id = draft.layout, draft.row.external_id
    is_dated = draft.day != NO_DAY
    if not draft.figures and header_rank(cells):
        return Skip.HEADER
    if draft.figures and JOINED_ID.fullmatch(external_id):
        return None
    labels = [external_id, "" if is_dated else layout.cell(cells, Role.DATE)]
    if not external_id or (external_id == str(rows_read) and not is_dated and cells[0] != layout.cell(cells, Role.ID)):
        labels = list(cells)  # A total row may hold its count under the ids.
    for label in labels:
        word = caseless(text_of(label)[:100])
        if TOTAL.fullmatch(word) or (not is_dated and LOOSE_TOTAL.fullmatch(word)):
            return Skip.TOTAL
    return Skip.TEXT if layout.has_amounts and not draft.figures and _is_text(draft, cells, rows_read) else None


def _is_text(draft: Draft, cells: Cells, rows_read: int) -> bool:
    """Whether a row with no readable amount is a heading, a footer or a row of units."""
    filled = [caseless(text_of(cell)[:200]) for cell in cells if not is_blank([cell])]
    if filled[0].endswith(":"):
        return True
    if not is_blank([draft.layout.cell(cells, Role.ID)]):
        return len(filled) == 1 and bool(PROSE.fullmatch(filled[0]))
    amounts = "".join(text_of(draft.layout.cell(cells, role)) for role in MONEY)
    if len(filled) == 1:
        return not amounts or bool(PROSE.fullmatch(filled[0])) or not any(map(str.isdigit, amounts))
    return draft.day == NO_DAY and (not amounts or (not rows_read and not any(map(str.isdigit, amounts))))
