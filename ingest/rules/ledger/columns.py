"""Gives each role its column: as a person chose, else by the header's names, else by what the first rows hold."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from ingest.rules.ledger.amounts import CODE, currency_of, figure_of
from ingest.rules.ledger.cells import Cells, column_index, column_letter, text_of
from ingest.rules.ledger.headers import (
    EITHER_SIDE,
    MONEY,
    NET_FIRST,
    NO_COLUMN,
    PATTERNS,
    SCALES,
    UNIT,
    Choices,
    Layout,
    Role,
    key_of_name,
    named,
)
from ingest.rules.ledger.ids import END_TO_END_ID
from ingest.rules.ledger.limits import Cause, LedgerRefused
from ingest.rules.ledger.words import ANSWERS, METHOD, REVERSAL, SIDE_WORD, plain_words, status_of
from ingest.rules.terms import caseless

# "Crédito" and "Débito" under these names are cards, and the others are no ledger's sides either.
NO_SIDE = re.compile(
    ".*(forma|meio|medio|met.?odo|method|modalidad|cart.?o|tarjeta|card|produ[ct]|pag|pay|cuenta|conta).*"
)
CURRENCY_NAME = re.compile(".*(currency|moeda|moneda|divisa).*")
FLAG_NAME = re.compile("(cancelad|anulad|pag|pagad)[oa]|cancell?ed|void(ed)?|paid")
UNDONE_NAME = re.compile(
    "(cancelad|anulad|estornad|reversad|excluid)[oa](em|el)?|(cancell?ed|voided|reversed|deleted)(at|on)?"
    "|(data|dt|fecha)(de|do|da)?(cancelamento|anulacion|estorno|exclusao)"
)


def lay_out(line: int, names: list[str], choices: Choices, sample: Sequence[Cells] = ()) -> Layout:
    """Refuses if the ids or the amounts cannot be placed beyond doubt. `sample` is the first rows under the header."""
    columns = {Role(role): _chosen(names, name) for role, name in choices.columns.items() if name != NO_COLUMN}
    keys = [key_of_name(name) for name in names]
    texts = [[text for row in sample for cell in row[i : i + 1] if (text := text_of(cell))] for i in range(len(names))]

    def free() -> list[str]:
        return ["" if index in columns.values() else key for index, key in enumerate(keys)]

    def holding(test: Callable[[str, list[str]], bool]) -> list[int]:
        return [i for i, key in enumerate(keys) if i not in columns.values() and texts[i] and test(key, texts[i])]

    def place(role: Role, found: list[int]) -> None:
        if role in choices.columns or role in columns or not found:
            return
        if len(found) > 1 and role in (Role.ID, *MONEY):
            listed = ", ".join(f"{names[index]} ({column_letter(index)})" for index in found)
            raise LedgerRefused(Cause.AMBIGUOUS_COLUMN, role=role.value, columns=listed)
        columns[role] = found[0]

    listed = ", ".join(filter(None, names))[:300]
    place(Role.ID, named(free(), PATTERNS[Role.ID]))
    place(Role.END_TO_END_ID, named(free(), PATTERNS[Role.END_TO_END_ID][:1]) or holding(_has_end_to_end_ids))
    place(Role.END_TO_END_ID, named(free(), PATTERNS[Role.END_TO_END_ID]))
    has_ids = Role.ID in columns or Role.END_TO_END_ID in columns or Role.ID in choices.columns
    if not has_ids and not holding(lambda _, cells: any(map(END_TO_END_ID.search, cells))):
        raise LedgerRefused(Cause.NO_ID_COLUMN, columns=listed)

    if not columns.keys() & {Role.DEBIT, Role.CREDIT}:
        place(Role.AMOUNT, named(free(), NET_FIRST if choices.net else PATTERNS[Role.AMOUNT]))
    if Role.AMOUNT in columns and not choices.columns.keys() & {*MONEY, Role.SIDE}:
        split = [index for role in (Role.DEBIT, Role.CREDIT) for index in named(free(), PATTERNS[role])]
        if len(split) == 2 and _is_split(sample, columns[Role.AMOUNT], split):
            del columns[Role.AMOUNT]
    if Role.AMOUNT not in columns and Role.AMOUNT not in choices.columns:
        for role in (Role.DEBIT, Role.CREDIT):
            place(role, named(free(), PATTERNS[role]))
    if not columns.keys() & set(MONEY):
        place(Role.AMOUNT, holding(_has_signed_amounts))
    money = [columns[role] for role in MONEY if role in columns]
    if not money and Role.AMOUNT not in choices.columns:
        raise LedgerRefused(Cause.NO_AMOUNT_COLUMN, columns=listed)

    if money:
        # Of TRANSACTION_CURRENCY and SETTLEMENT_CURRENCY, the one that is named like the amount.
        alike = sorted(holding(_has_currencies), key=lambda index: keys[index][:5] != keys[money[0]][:5])
        place(Role.CURRENCY, named(free(), PATTERNS[Role.CURRENCY]) or alike)
    if Role.AMOUNT in columns:
        sides = [i for i in named(free(), PATTERNS[Role.SIDE]) if not _most(map(_is_an_amount, texts[i]))]
        place(Role.SIDE, sides or holding(_has_sides))
    place(Role.STATUS, named(free(), PATTERNS[Role.STATUS]) or holding(_has_statuses))
    for role in (Role.CURRENCY, Role.DATE, Role.TYPE, Role.MEMO, Role.BALANCE):
        place(role, named(free(), PATTERNS[role]))

    units = UNIT.findall(caseless(names[money[0]])) if money else []
    currency = next(filter(None, map(currency_of, units)), "")
    scale = next((SCALES[unit] for unit in units if unit in SCALES), Decimal(1))
    flags = named(free(), [UNDONE_NAME]) if choices.columns.get(Role.STATUS) != NO_COLUMN else []
    return Layout(line, names, {role: columns[role] for role in Role if role in columns}, currency, scale, flags)


def _is_split(sample: Sequence[Cells], amount: int, sides: Sequence[int]) -> bool:
    """Whether the debit and credit columns repeat the amount, and add its side. They may hold accounts instead."""

    def sizes(row: Cells, indexes: Iterable[int]) -> list[Decimal]:
        figures = (figure_of(cell) for index in indexes for cell in row[index : index + 1])
        return [abs(size) for figure in figures if figure and (size := figure.point or figure.comma)]

    entries = [row for row in sample if sizes(row, [amount])]
    return bool(entries) and _most(sizes(row, sides) == sizes(row, [amount]) for row in entries)


def _chosen(names: list[str], choice: str) -> int:
    for spelling in (caseless, key_of_name):
        found = [index for index, name in enumerate(names) if name and spelling(name) == spelling(choice)]
        if len(found) == 1:
            return found[0]
    if re.fullmatch("[A-Za-z]{1,2}", choice) and column_index(choice) < len(names):
        return column_index(choice)
    raise LedgerRefused(Cause.NO_SUCH_COLUMN, column=choice, columns=", ".join(filter(None, names))[:300])


def _most(answers: Iterable[object]) -> bool:
    return sum(1 if answer else -1 for answer in answers) > 0


def _is_an_amount(text: str) -> bool:
    return len(text) > 2 and figure_of(text) is not None  # 1 and -1 are codes for a side.


def _has_signed_amounts(key: str, texts: list[str]) -> bool:
    """SAP's "Cargo/Abono" holds amounts. Elsewhere such a name is over side words."""
    return bool(EITHER_SIDE.fullmatch(key)) and _most(map(figure_of, texts))


def _has_end_to_end_ids(key: str, texts: list[str]) -> bool:
    return _most(map(END_TO_END_ID.fullmatch, texts))


def _has_currencies(key: str, texts: list[str]) -> bool:
    is_likely = CURRENCY_NAME.fullmatch(key) or any(CODE.fullmatch(text.lower()) for text in texts)
    return bool(is_likely) and _most(not text.isdigit() and currency_of(text) for text in texts)


def _has_sides(key: str, texts: list[str]) -> bool:
    words = [plain_words(text) for text in texts]
    if NO_SIDE.fullmatch(key) or named([key], PATTERNS[Role.MEMO]) or any(map(METHOD.fullmatch, words)):
        return False
    found = list(map(SIDE_WORD.fullmatch, words))
    if not _most(found):
        return False
    # A column of dashes, or of the letter C, shows nothing. Short words count only where both sides occur.
    sides = [side for side in found if side]
    return len({side.lastgroup for side in sides}) == 2 or all(len(side[0]) > 3 for side in sides)


def _has_statuses(key: str, texts: list[str]) -> bool:
    """In Brazil "Estado" is a part of the address, so such names count only over words that are statuses."""
    if FLAG_NAME.fullmatch(key):
        return all(plain_words(text) in ANSWERS for text in texts)
    is_named = re.match("estado|state|resultado|result", key) or re.search("status|situa[cg]", key)
    is_of_another = re.search("concil|client|cadastr|entrega|envio|fiscal|nf", key)
    known = (len(text) > 1 and (status_of(text) or REVERSAL.fullmatch(plain_words(text))) for text in texts)
    return bool(is_named and not is_of_another) and any(known)
