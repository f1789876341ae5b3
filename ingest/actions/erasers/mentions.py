"""Text that belongs to none of a person's payments, and may mention them. It loses their values and no more."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import Model, Q, QuerySet

from ingest.models.attention import Item
from ingest.models.audit import TypedReason
from ingest.models.closings import Closing
from ingest.models.deliveries import Recovery
from ingest.models.disputes import Proof
from ingest.models.erasures import Erasure, Hold
from ingest.models.payments import Note, Outcome
from ingest.models.proposals import Proposal
from ingest.models.reconciliations import Explanation, Reconciliation
from ingest.models.reprocessings import Reprocessing
from ingest.rules.persons import Person

# These tables grow with what staff do, not with payments, so each is read whole.
COLUMNS: dict[type[Model], list[str]] = {
    Note: ["text"],
    Outcome: ["evidence"],
    Proposal: ["evidence"],
    Proof: ["name"],
    Item: ["note", "details"],
    Explanation: ["text"],
    Reconciliation: ["name", "mapping", "refusal", "reading"],
    Closing: ["reason", "reopening_reason"],
    Recovery: ["reason"],
    Reprocessing: ["reason", "selection", "preview"],
    Erasure: ["reason"],
    Hold: ["reason"],
}


def erase(person: Person, spared_row_ids: Collection[int]) -> int:
    """Returns how many rows mentioned the person. Those of the spared payments stay as they are."""
    by_any_word = replace(person, words=person.name_words)  # The entry keeps the rest of its reason.
    typed = [pk for pk, _values in _changes(TypedReason.objects.all(), ["text"], by_any_word)]
    TypedReason.objects.filter(pk__any=typed).delete()
    return sum(erase_in(rows, columns, person) for rows, columns in _tables(spared_row_ids))


def erase_in(rows: QuerySet[Any], columns: Sequence[str], person: Person) -> int:
    ids = [pk for pk, _values in _changes(rows, columns, person)]
    locked = rows.model._base_manager.filter(pk__any=ids).select_for_update(no_key=True)
    for pk, values in list(_changes(locked, columns, person)):
        rows.model._base_manager.filter(pk=pk).update(**values)
    return len(ids)


def places(person: Person) -> list[tuple[str, int]]:
    """The table and the id of each row that mentions the person."""
    return [(rows.model._meta.model_name, pk) for rows, names in _tables(()) for pk, _ in _changes(rows, names, person)]


def texts() -> Iterator[str]:
    return (str(values) for rows, columns in _tables(()) for values in rows.values_list(*columns).iterator())


def _tables(spared_row_ids: Collection[int]) -> Iterator[tuple[QuerySet[Any], list[str]]]:
    for model, columns in COLUMNS.items():
        rows = model._base_manager.all()
        if model is Item:
            rows = rows.filter(Q(payment=None) | ~Q(note=""))
        is_on_payments = hasattr(model, "payment") and spared_row_ids
        yield rows.exclude(payment__in=spared_row_ids) if is_on_payments else rows, columns


def _changes(rows: QuerySet[Any], columns: Sequence[str], person: Person) -> Iterator[tuple[int, dict[str, Any]]]:
    in_full = replace(person, words=[])  # JSON holds words of ours, which one word of a name could be taken for.
    for pk, *values in rows.values_list("pk", *columns).iterator():
        if (new := [_erased(value, person if isinstance(value, str) else in_full) for value in values]) != values:
            yield pk, dict(zip(columns, new, strict=True))


def _erased(value: Any, person: Person) -> Any:
    if isinstance(value, str):
        return person.erased_from(value)
    if isinstance(value, dict):
        return {_erased(key, person): _erased(item, person) for key, item in value.items()}
    return [_erased(item, person) for item in value] if isinstance(value, list) else value
