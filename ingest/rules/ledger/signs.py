"""Gives a sheet's rows their amounts, signs and statuses, once all of them have been seen."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from ingest.rules.ledger.amounts import NumberFormat
from ingest.rules.ledger.headers import Role
from ingest.rules.ledger.rows import Draft, Flaw
from ingest.rules.ledger.words import LIKELY_SIDE, METHOD, SIDES, Meaning, Word, plain_words
from ingest.rules.money import ZERO


def read_amounts(entries: Sequence[Draft], totals: Sequence[Draft], locale: str) -> str:
    """Set each entry's amount as its columns of money have it. Returns the decimal mark."""
    numbers = NumberFormat(locale)
    for draft in entries:
        for figure in draft.figures:
            if figure and not draft.is_skipped:
                numbers.see(figure, draft.row.line)
    mark = numbers.decide([figure for draft in totals for figure in draft.figures if figure])
    is_mixed = numbers.is_mixed
    debit_sign = _debit_sign(
        figure.value(mark)
        for draft in entries
        if Role.DEBIT in draft.layout.columns and draft.figures
        if (figure := draft.figures[draft.layout.money.index(Role.DEBIT)])
    )
    for draft in entries:
        amount = None
        for role, figure in zip(draft.layout.money, draft.figures, strict=False):
            if not figure:
                continue
            value = figure.value(mark)
            # Where both marks occur, 3.000 could have been typed by either hand.
            if value is None or (is_mixed and None not in figure[:2] and figure.point != figure.comma):
                draft.flag(Flaw.OTHER_FORMAT, role, figure.text)
                break
            value = value * debit_sign if role is Role.DEBIT else value
            amount = value if amount is None else amount + value
        else:
            draft.row.amount = amount if amount is None or draft.layout.scale == 1 else amount * draft.layout.scale
    return mark


def apply_words(entries: Sequence[Draft], may_find_sides: bool) -> bool:
    """Apply sides, reversals and statuses. Returns whether the column of types turned out to hold sides."""
    if not any(draft.side or draft.type or draft.status or draft.is_undoing for draft in entries):
        return False
    unsided = [draft for draft in entries if not draft.layout.has_sides and Role.AMOUNT in draft.layout.columns]
    typed = [draft for draft in unsided if draft.type and draft.row.amount]
    is_signed = any((draft.row.amount or 0) < 0 and not _is_reversal(draft) for draft in unsided) and not any(
        draft.type and _is_sure_side(draft.type) and draft.type.meaning is Meaning.DEBIT and (draft.row.amount or 0) > 0
        for draft in typed
    )
    has_found_sides = may_find_sides and not is_signed and _are_sides(draft.type for draft in typed)
    for draft in typed:
        if draft.type and (has_found_sides or draft.type.chosen in SIDES):
            draft.side, draft.type = draft.type, None
    _apply_sides([draft for draft in entries if draft.side and draft.row.amount])
    if not has_found_sides and not is_signed:
        _question_mixed_types(typed)
    _apply_reversals(entries, is_signed)
    for draft in entries:
        if draft.status and not draft.status.meaning:
            _ask(draft, draft.status, Flaw.UNKNOWN_STATUS, Role.STATUS)
        elif draft.status:
            draft.row.void = draft.status.meaning is Meaning.VOID
    return has_found_sides


def _debit_sign(debits: Iterable[Decimal | None]) -> int:
    """Some ledgers write every debit with a minus. In the others, a debit with a minus is one that was undone."""
    return -1 if sum(1 if debit > 0 else -1 for debit in debits if debit) >= 0 else 1


def _is_sure_side(word: Word) -> bool:
    words = plain_words(word.text)
    return word.chosen in SIDES or (word.meaning in SIDES and len(words) > 3 and not LIKELY_SIDE.fullmatch(words))


def _are_sides(types: Iterable[Word | None]) -> bool:
    words = list({word.key: word for word in types if word}.values())
    if any(METHOD.fullmatch(plain_words(word.text)) for word in words):  # Beside "Pix", "Débito" is a card.
        words = [word for word in words if word.chosen or not plain_words(word.text).startswith(("debit", "credit"))]
    return any(map(_is_sure_side, words)) or set(SIDES) <= {word.meaning for word in words}


def _apply_sides(drafts: Sequence[Draft]) -> None:
    sign = _debit_sign(draft.row.amount for draft in drafts if draft.side and draft.side.meaning is Meaning.DEBIT)
    for draft in drafts:
        word, amount = draft.side, draft.row.amount
        assert word and amount
        if word.meaning is Meaning.DEBIT:
            draft.row.amount = amount * sign
        elif not word.meaning and (word.text or amount > 0):
            _ask(draft, word, Flaw.UNKNOWN_SIDE, Role.SIDE if Role.SIDE in draft.layout.columns else Role.TYPE)


def _question_mixed_types(drafts: Sequence[Draft]) -> None:
    """With no signs and no sides, a row of an unknown type may as well be taken from its id's others as added."""
    first: dict[str, Word | None] = {}
    mixed = {d.row.external_id for d in drafts if first.setdefault(d.row.external_id, d.type) is not d.type} - {""}
    if not mixed:
        return
    kinds = defaultdict(set)
    for draft in drafts:
        if draft.type and draft.row.external_id in mixed and not _is_reversal(draft):
            kinds[draft.row.external_id].add(draft.type.key)
    for draft in drafts:
        word = draft.type
        is_unknown = word and word.text and not word.meaning and not METHOD.fullmatch(plain_words(word.text))
        if word and is_unknown and len(kinds.get(draft.row.external_id, ())) > 1:
            _ask(draft, word, Flaw.UNKNOWN_TYPE, Role.TYPE)


def _is_reversal(draft: Draft) -> bool:
    """Where a side is stated apart from the type, the side already says which way a reversal goes."""
    if draft.side:
        return draft.side.meaning is Meaning.REVERSAL
    if draft.layout.has_sides:
        return False
    return any(word and word.meaning is Meaning.REVERSAL for word in (draft.type, draft.status))


def _apply_reversals(entries: Sequence[Draft], is_signed: bool) -> None:
    """A reversal that is written with no minus goes against the other rows of its id."""
    reversals = [
        draft
        for draft in entries
        if (draft.side or draft.type or draft.status or draft.is_undoing) and (draft.row.amount or 0) > 0
        if _is_reversal(draft) or (draft.is_undoing and not draft.side and not draft.layout.has_sides)
    ]
    if not reversals:
        return
    reversing = set(map(id, reversals))
    others = dict.fromkeys((draft.row.external_id or draft.row.end_to_end_id for draft in reversals), ZERO)
    for draft in entries:
        if (own_id := draft.row.external_id or draft.row.end_to_end_id) in others and id(draft) not in reversing:
            others[own_id] += (draft.row.amount or 0) if own_id else 0
    for draft in reversals:
        against = others[draft.row.external_id or draft.row.end_to_end_id]
        if against > 0 or (not against and not is_signed and _is_reversal(draft)):
            draft.row.amount = -(draft.row.amount or ZERO)
        # Alone it could undo money in or money out, unless the file's own signs tell.
        draft.row.lacks_side = not against and not is_signed


def _ask(draft: Draft, word: Word, flaw: Flaw, role: Role) -> None:
    if draft.is_bare:  # It may be a total with no label. If not, it lacks an id as well.
        return
    draft.flag(flaw, role, word.text)
    draft.row.amount = None
    word.is_asked |= not draft.is_skipped
