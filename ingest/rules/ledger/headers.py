"""Finds the header row and the columns, by their English, Portuguese or Spanish names or by a person's choice."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from itertools import zip_longest

from ingest.rules.ledger.amounts import currency_of, figure_of
from ingest.rules.ledger.cells import Cell, Cells, column_index, column_letter, is_blank, text_of
from ingest.rules.ledger.limits import Cause, LedgerRefused
from ingest.rules.terms import caseless

HEADER_SEARCH_ROWS = 100
NO_COLUMN = "-"


class Role(StrEnum):
    ID = "id"
    AMOUNT = "amount"
    CURRENCY = "currency"
    DATE = "date"
    DEBIT = "debit"
    CREDIT = "credit"
    SIDE = "side"
    """Says whether the amount is a debit or a credit."""
    END_TO_END_ID = "end_to_end_id"


MONEY = (Role.AMOUNT, Role.DEBIT, Role.CREDIT)


@dataclass(frozen=True)
class Choices:
    """What a person decided about a file. Whatever is left out is worked out from the file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """By role: a header's name, a column's letter, or NO_COLUMN."""
    header_line: int | None = None
    """0 says that the file has no header."""
    sheets: Sequence[str] = ()
    locale: str = ""
    currency: str = ""
    net: bool = False
    money_in: str = ""
    """The side that means money in: "credit", "debit" or "ignore". If empty, the matching rows decide."""


_REFERENCE = "(ref|reference|refer.{0,2}ncia)"
_VALUE = "(amount|value|valor|vlr|vl|monto|montante|importe|quantia)"
_DATE = "(date|data|dt|fecha|dia|day)"
_OF = "(of|de|do|da|del|dela)?"
_PAYMENT = "(payment|pagamento|pagto|pgto|pago|settlement|liquida.{2,4}o|liquidacion|baixa|recebimento|recaudo)"
_ENTRY = (
    "(transaction|transa.{2,4}o|transaccion|lan.{1,2}amento|lancto|movimento|movimiento|opera.{2,5}|pix|transfer.*)"
)
_PAID = "(paid|pagado|recebido|recibido|recaudado|liquidado|baixado|transferido)"
_GROSS = f"{_VALUE}?(bruto|gross){_VALUE}?"
_NET = f"{_VALUE}?(l.{{0,2}}quido|neto|net){_VALUE}?"

# Patterns for names with no spaces, punctuation, accents or unit, the likeliest first.
NAMES = {
    Role.ID: [
        f"(id|identificador){_OF}{_REFERENCE}?(extern[oa]|ext|external)|ext(ernal|erno)?id|entityid",
        f"{_REFERENCE}(extern[oa]|ext)|external{_REFERENCE}",
        f".*(externalid|idexterno|{_REFERENCE}externa|external{_REFERENCE}|cod(igo)?externo).*",
        f"(n|no|num|numero|id|codigo)?{_OF}{_REFERENCE}(id)?",
    ],
    Role.AMOUNT: [
        _VALUE,
        f"{_VALUE}{_OF}({_PAYMENT}|{_ENTRY}|{_PAID})|({_PAYMENT}|{_ENTRY}|paid){_VALUE}",
        _GROSS,
        f"{_VALUE}total|total{_VALUE}",
        _NET,
        f"total|{_VALUE}{_OF}(documento|titulo|pedido|original|factura|fatura|cobran.{{1,2}}a|apagar|areceber)",
    ],
    Role.CURRENCY: [f"(cod|codigo|tipo)?{_OF}(currency|moeda|moneda|divisa|ccy)(code)?"],
    Role.DATE: [
        f"{_DATE}{_OF}{_PAYMENT}|{_PAYMENT}{_DATE}|(paid|settled)(at|on)|pago?em|pagadoel",
        f"{_DATE}((e|y|and)?(hora|time))?",
        f"{_DATE}{_OF}({_ENTRY}|contabil|contable|mov)|({_ENTRY}|posting|booking){_DATE}",
        f"{_DATE}{_OF}(emiss?[aoin]+|documento|cria.{{2,4}}o|creacion|registro|elaboracion)|created(at)?",
    ],
    Role.DEBIT: [f"{_VALUE}?{_OF}(d.{{0,2}}bit[oe]?s?|saidas?|debe|egresos?|salidas?|cargos?)"],
    Role.CREDIT: [f"{_VALUE}?{_OF}(cr.{{0,2}}dit[oe]?s?|entradas?|haber|ingresos?|abonos?)"],
    Role.SIDE: ["dc|cd|debito?credito?|credito?debito?|natureza|naturaleza", f"(tipo|type){_OF}{_ENTRY}?"],
    Role.END_TO_END_ID: ["(id)?(e2e|endtoend|fimafim)(id)?"],
}
_PATTERNS = {role: [re.compile(name) for name in names] for role, names in NAMES.items()}
_NET_FIRST = [re.compile(name) for name in (_VALUE, _NET, *NAMES[Role.AMOUNT])]

SCALES = {"cents": Decimal("0.01"), "centavos": Decimal("0.01")} | dict.fromkeys(
    ["mil", "miles", "milhares", "thousands"], Decimal(1000)
)
BRACKETED = re.compile(r"[(\[{](?!extern).*?[)\]}]")
UNIT = re.compile(
    rf"(?:(?<![a-z])(?:in|em|en)[ _]+)?(?<![a-z])((?:r|us|col)?\$|(?:brl|cop|usd|eur|reais|pesos|{'|'.join(SCALES)})\b)"
)


@dataclass(frozen=True)
class Layout:
    line: int
    """The header's line; 0 if there is none."""
    names: list[str]
    columns: dict[Role, int]
    currency: str = ""
    scale: Decimal = Decimal(1)

    @property
    def has_amounts(self) -> bool:
        return any(role in self.columns for role in MONEY)

    @property
    def has_sides(self) -> bool:
        return Role.SIDE in self.columns or {Role.DEBIT, Role.CREDIT} <= self.columns.keys()

    def cell(self, cells: Cells, role: Role) -> Cell:
        index = self.columns.get(role)
        return cells[index] if index is not None and index < len(cells) else ""

    def is_repeated_in(self, cells: Cells) -> bool:
        """Reports print their header again on each page."""
        return all(text_of(cell) == name for cell, name in zip_longest(cells, self.names, fillvalue=""))

    def label(self, index: int) -> str:
        """How a choice names this column: by its header, which survives a change of order, if that is unique."""
        name = self.names[index] if index < len(self.names) else ""
        return name if name and self.names.count(name) == 1 else column_letter(index)


def header_rank(cells: Cells) -> int:
    """0 unless the row names a column of ids and one of amounts; 2 if it calls the ids external, else 1."""
    keys = [_key(text_of(cell)) for cell in cells]
    if not any(_named(keys, _PATTERNS[role]) for role in MONEY):
        return 0
    if _named(keys, _PATTERNS[Role.ID][:-1]):
        return 2
    return int(bool(_named(keys, _PATTERNS[Role.ID])) and not any(map(figure_of, cells)))


def find_header(top: Sequence[tuple[int, Cells]], choices: Choices) -> tuple[int, list[str]]:
    """The header's line and names, among a sheet's first rows. Line 0, with empty names, if there is no header."""
    rows = {line: [text_of(cell) for cell in cells] for line, cells in top if not is_blank(cells)}
    line = choices.header_line
    if line is None:
        chosen = {caseless(name) for name in choices.columns.values() if len(name) > 1}
        likely = [line for line, names in rows.items() if chosen and chosen <= set(map(caseless, names))]
        best = max(rows, key=lambda line: header_rank(rows[line]), default=0)
        line = likely[0] if likely else best if header_rank(rows.get(best, ())) else _unknown_header(rows)
    return (line, rows[line]) if line in rows else (0, [""] * max(map(len, rows.values()), default=0))


def _unknown_header(rows: dict[int, list[str]]) -> int:
    """The first row that is nearly as full as any, if it holds no number."""
    filled = {line: [name for name in names if name] for line, names in rows.items()}
    widest = max(map(len, filled.values()), default=0)
    if widest == 1:  # A list of ids, perhaps under a name.
        for line, (name,) in list(filled.items())[:5]:
            if re.fullmatch("ids?", _key(name)) or _named([_key(name)], _PATTERNS[Role.ID]):
                return 0 if any(map(str.isdigit, name)) else line
        return 0
    line = next((line for line, names in filled.items() if len(names) > widest * 2 / 3), 0)
    return 0 if any(map(figure_of, filled.get(line, ()))) else line


def lay_out(line: int, names: list[str], choices: Choices) -> Layout:
    """Give each role its column. Refuses if the ids or the amounts cannot be placed beyond doubt."""
    columns = {Role(role): _chosen(names, name) for role, name in choices.columns.items() if name != NO_COLUMN}
    keys = ["" if index in columns.values() else _key(name) for index, name in enumerate(names)]
    for role in Role:
        has_amount = Role.AMOUNT in columns or Role.AMOUNT in choices.columns
        if role in choices.columns or (role in (Role.DEBIT, Role.CREDIT) and has_amount):
            continue
        if role is Role.AMOUNT and columns.keys() & {Role.DEBIT, Role.CREDIT}:
            continue
        found = _named(keys, _NET_FIRST if role is Role.AMOUNT and choices.net else _PATTERNS[role])
        if len(found) > 1 and role in (Role.ID, *MONEY):
            listed = ", ".join(f"{names[index]} ({column_letter(index)})" for index in found)
            raise LedgerRefused(Cause.AMBIGUOUS_COLUMN, role=role.value, columns=listed)
        if found:
            columns[role] = found[0]
        elif role is Role.ID:
            break

    listed = ", ".join(filter(None, names))[:300]
    if Role.ID not in columns:
        raise LedgerRefused(Cause.NO_ID_COLUMN, columns=listed)
    money = [columns[role] for role in MONEY if role in columns]
    if not money and Role.AMOUNT not in choices.columns:
        raise LedgerRefused(Cause.NO_AMOUNT_COLUMN, columns=listed)
    units = UNIT.findall(caseless(names[money[0]])) if money else []
    currency = next(filter(None, map(currency_of, units)), "")
    return Layout(line, names, columns, currency, next((SCALES[unit] for unit in units if unit in SCALES), Decimal(1)))


def _chosen(names: list[str], choice: str) -> int:
    for spelling in (caseless, _key):
        found = [index for index, name in enumerate(names) if name and spelling(name) == spelling(choice)]
        if len(found) == 1:
            return found[0]
    if re.fullmatch("[A-Za-z]{1,2}", choice) and column_index(choice) < len(names):
        return column_index(choice)
    raise LedgerRefused(Cause.NO_SUCH_COLUMN, column=choice, columns=", ".join(filter(None, names))[:300])


def _key(name: str) -> str:
    return re.sub("[^a-z0-9]", "", UNIT.sub("", BRACKETED.sub("", caseless(name[:100]))))


def _named(keys: list[str], patterns: list[re.Pattern[str]]) -> list[int]:
    """The columns that have the likeliest of the names."""
    for pattern in patterns:
        if found := [index for index, key in enumerate(keys) if pattern.fullmatch(key)]:
            return found
    return []
