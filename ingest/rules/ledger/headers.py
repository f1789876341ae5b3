"""Finds the header row, by the English, Portuguese or Spanish names of its columns or by a person's choice."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import zip_longest

from ingest.rules.ledger.amounts import figure_of
from ingest.rules.ledger.cells import Cell, Cells, column_letter, is_blank, text_of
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
    STATUS = "status"
    TYPE = "type"
    """Says what kind of entry it is, which may be a reversal."""
    MEMO = "memo"
    BALANCE = "balance"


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
    meanings: Mapping[str, str] = field(default_factory=dict)
    """A Meaning for each word or row that a person explained, by its `words.key_of`."""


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
_LONG_NET = f".*net{_VALUE}.*|({_VALUE}|total).*(l.{{0,2}}quido|neto).*|(l.{{0,2}}quido|neto)({_PAID}|a.*)"
_DEBIT = "(d.{0,2}bit[oe]?s?|saidas?|debe|egresos?|salidas?|cargos?|despesas?|gastos?|retiros?|withdrawals?)"
_CREDIT = "(cr.{0,2}dit[oe]?s?|entradas?|haber|ingresos?|abonos?|receitas?|depositos?|deposits?)"
_EITHER_SIDE = f"{_DEBIT}(ou|o|or)?{_CREDIT}|{_CREDIT}(ou|o|or)?{_DEBIT}"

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
        _LONG_NET,
        f"total|{_VALUE}{_OF}(documento|titulo|pedido|original|factura|fatura|cobran.{{1,2}}a|apagar|areceber)",
    ],
    Role.CURRENCY: [f"(cod|codigo|tipo)?{_OF}(currency|moeda|moneda|divisa|ccy)(code)?"],
    Role.DATE: [
        f"{_DATE}{_OF}{_PAYMENT}|{_PAYMENT}{_DATE}|(paid|settled)(at|on)|pago?em|pagadoel",
        f"{_DATE}((e|y|and)?(hora|time))?",
        f"{_DATE}{_OF}({_ENTRY}|contabil|contable|mov)|({_ENTRY}|posting|booking){_DATE}",
        f"{_DATE}{_OF}(emiss?[aoin]+|documento|cria.{{2,4}}o|creacion|registro|elaboracion|sistema)|created(at)?",
    ],
    Role.DEBIT: [f"({_VALUE}|net|mov(imi?ento)?)?{_OF}{_DEBIT}{_VALUE}?"],
    Role.CREDIT: [f"({_VALUE}|net|mov(imi?ento)?)?{_OF}{_CREDIT}{_VALUE}?"],
    Role.SIDE: [
        f"(ind|indicador|tipo)?(dc|cd|dh|es|drcr|debcred|{_EITHER_SIDE})|side|sinal|signo|sign|sentido|direction"
    ],
    Role.END_TO_END_ID: [
        f"(id|identificador|cod|codigo)?{_OF}(pix)?(e2e|endtoend|fimafim)(id|identification)?(d?o?pix)?",
        f"(id|identificador|cod|codigo){_OF}(la)?(transa.{{2,4}}o|transaccion|pix)(pix)?|transactionid|txid",
    ],
    Role.STATUS: [
        f"(status|situa.{{2,4}}o){_OF}{_PAYMENT}|estado{_OF}({_PAYMENT}|(la)?{_ENTRY})|{_PAYMENT}status",
        f"(status|situa.{{2,4}}o|estatus|situacion)({_OF}({_ENTRY}|titulo|cobran.{{1,2}}a|parcela))?|{_ENTRY}status",
    ],
    Role.TYPE: [
        f"(tipo|type){_OF}(la)?{_ENTRY}|{_ENTRY}(type|tipo)|entrytype",
        "tipo|type",
        "natureza|naturaleza|fluxo|flujo|flow",
        "opera.{2,5}|movimi?ento|transa.{2,4}o|transaccion",
    ],
    Role.MEMO: [
        "(hist.{0,2}rico|descri.{2,5}|concepto|memo)(.*)",
        "detalhes?|detalles?|details|lan.{1,2}amento|complemento|observa.{2,6}|narrative",
    ],
    Role.BALANCE: ["(saldo|balance)(atual|actual|acumulado|final|dodia|total)?|nuevosaldo|runningbalance"],
}
PATTERNS = {role: [re.compile(name) for name in names] for role, names in NAMES.items()}
NET_FIRST = [re.compile(name) for name in (_NET, _LONG_NET, *NAMES[Role.AMOUNT])]
EITHER_SIDE = re.compile(_EITHER_SIDE)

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
    flags: Sequence[int] = ()
    """Columns such as "Cancelado" or "Data de estorno". Where one is filled in, its name is the row's status."""

    @cached_property
    def money(self) -> list[Role]:
        return [role for role in MONEY if role in self.columns]

    @property
    def has_amounts(self) -> bool:
        return bool(self.money)

    @cached_property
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
    keys = [key_of_name(text_of(cell)) for cell in cells]
    if not any(named(keys, PATTERNS[role]) for role in MONEY) and not named(keys, [EITHER_SIDE]):
        return 0
    if named(keys, PATTERNS[Role.ID][:-1]):
        return 2
    ids = named(keys, [*PATTERNS[Role.ID], *PATTERNS[Role.END_TO_END_ID]])
    return int(bool(ids) and not any(map(figure_of, cells)))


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
    """The first row that names dates and amounts; else the first that is nearly as full as any and holds no number."""
    filled = {line: [name for name in names if name] for line, names in rows.items()}
    widest = max(map(len, filled.values()), default=0)
    if widest == 1:  # A list of ids, perhaps under a name.
        for line, (name,) in list(filled.items())[:5]:
            if re.fullmatch("ids?", key_of_name(name)) or named([key_of_name(name)], PATTERNS[Role.ID]):
                return 0 if any(map(str.isdigit, name)) else line
        return 0
    for line, names in filled.items():  # A bank's statement names no ids, and its titles may be as wide as its header.
        keys = list(map(key_of_name, names))
        is_named = named(keys, PATTERNS[Role.DATE]) and any(named(keys, PATTERNS[role]) for role in MONEY)
        if is_named and not any(char.isdigit() for name in names for char in name[:1]):
            return line
    line = next((line for line, names in filled.items() if len(names) > widest * 2 / 3), 0)
    return 0 if any(map(figure_of, filled.get(line, ()))) else line


@lru_cache(maxsize=1024)
def key_of_name(name: str) -> str:
    return re.sub("[^a-z0-9]", "", UNIT.sub("", BRACKETED.sub("", caseless(name[:100]))))


def named(keys: list[str], patterns: list[re.Pattern[str]]) -> list[int]:
    """The columns that have the likeliest of the names."""
    for pattern in patterns:
        if found := [index for index, key in enumerate(keys) if pattern.fullmatch(key)]:
            return found
    return []
