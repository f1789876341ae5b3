"""Tells entries from the rows around them. In doubt a row is an entry, since that shows and a skipped row may not."""

import re
from enum import StrEnum

from ingest.rules.ledger.amounts import Figure, figure_of
from ingest.rules.ledger.cells import Cells, is_blank, text_of
from ingest.rules.ledger.days import NO_DAY
from ingest.rules.ledger.headers import MONEY, Role
from ingest.rules.ledger.labels import STEMS, Label, Sum, is_only_a_balance, label_of, words_in
from ingest.rules.ledger.rows import Draft
from ingest.rules.terms import caseless

JOINED_ID = re.compile(r"[\w.-]+(:[\w.-]+)+")  # "saldo:1001" is an id, and "Saldo: novembro" is not.
PLAIN_ID = re.compile(r"[\w.-]*\d[\w.-]*")
PROSE = re.compile(r".*:(\s.*)?|\S+(\s+\S+){2,}|\D+\s\D+|(pagina|page|pag\.) .*", re.DOTALL)
BALANCES = (Sum.OPENING, Sum.CLOSING, Sum.OTHER_BALANCE)


class Skip(StrEnum):
    BLANK = "blank"
    TITLE = "title"
    HEADER = "header"
    TOTAL = "total"
    TEXT = "text"
    OTHER_SHEET = "other_sheet"
    CHOSEN = "chosen"


def label_in(draft: Draft, cells: Cells, rows_read: int) -> Label | None:
    """What makes the row a total, a balance or a count, if anything does."""
    row, layout, is_dated = draft.row, draft.layout, draft.day != NO_DAY
    own_id = row.external_id or row.end_to_end_id
    may_be_a_count = not is_dated and (Role.DATE in layout.columns or not PLAIN_ID.fullmatch(own_id))
    if not may_be_a_count:
        whole = " ".join([cell for cell in cells if type(cell) is str]).lower()
        if not any(map(whole.__contains__, STEMS)):
            return None
    if draft.figures and JOINED_ID.fullmatch(own_id):
        return None
    # Banks write the document 0 beside a balance, and a total may hold its count under the ids.
    is_count = own_id == str(rows_read) and not is_dated and cells[0] != layout.cell(cells, Role.ID)
    has_id = bool(own_id.strip("0")) and not is_count
    places = (own_id, "" if is_dated else text_of(layout.cell(cells, Role.DATE)))
    for index, cell in enumerate(cells):
        if not isinstance(cell, str) or not cell:
            continue
        is_beside_id = has_id and text_of(cell) not in places
        text = caseless(text_of(cell)[:100])
        if is_beside_id and not any(map(text.__contains__, STEMS)):
            continue
        label = label_of(text, is_dated, is_strict=is_beside_id or (row.standalone and is_dated))
        if not label or (is_beside_id and not _outweighs_id(label, text, draft)):
            continue
        if label.sum is None:  # "Qtde:", with its number in a later cell.
            numbers = [number for later in cells[index + 1 :] if re.fullmatch("[0-9]{1,9}", number := text_of(later))]
            if not numbers:
                continue
            is_its_amount = any(figure and figure.text == numbers[0] for figure in draft.figures)
            return Label(None if is_its_amount else Sum.TOTAL, int(numbers[0]))
        return label
    return None


def total_in(cells: Cells) -> tuple[Figure, ...]:
    """The amount of a total that shares its label's cell, as in "Total: R$ 20,00". With no cents it may be a count."""
    texts = (text_of(cell).partition(":")[2].strip() for cell in cells)
    return tuple(figure for text in texts if re.search(r"[.,]\d\d$", text) and (figure := figure_of(text)))[:1]


def _outweighs_id(label: Label, text: str, draft: Draft) -> bool:
    """Whether a row is a balance although it has something in the id's cell, such as an account or a document."""
    if label.sum not in BALANCES or draft.row.end_to_end_id:
        return False
    if is_only_a_balance(text):
        return True
    lacks_date = draft.day == NO_DAY and Role.DATE in draft.layout.columns
    if label.sum is Sum.OPENING:
        return lacks_date or " " in draft.row.external_id or not re.search("[A-Za-z]", draft.row.external_id)
    return lacks_date and len(words_in(text)) > 1


def is_text(draft: Draft, cells: Cells, rows_read: int) -> bool:
    """Whether a row with no readable amount is a heading, a footer or a row of units."""
    layout = draft.layout
    filled = [caseless(text_of(cell)[:200]) for cell in cells if not is_blank([cell])]
    amounts = "".join(text_of(layout.cell(cells, role)) for role in MONEY)
    if filled[0].endswith(":"):
        return True
    if not amounts and draft.day == NO_DAY and PROSE.fullmatch(text_of(layout.cell(cells, Role.DATE))):
        return True
    if draft.row.end_to_end_id or not is_blank([layout.cell(cells, Role.ID)]):
        return len(filled) == 1 and bool(PROSE.fullmatch(filled[0]))
    if len(filled) == 1:
        return not amounts or bool(PROSE.fullmatch(filled[0])) or not any(map(str.isdigit, amounts))
    return draft.day == NO_DAY and (not amounts or (not rows_read and not any(map(str.isdigit, amounts))))
