"""Flags the payments that settled under one reference, unless it is meant to be paid many times."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ingest.rules.batch import PaymentBatch, StoredPayment
from ingest.rules.facts import Flag, State
from ingest.rules.lifecycle import Folded

KEPT = (State.SETTLED, State.PARTIALLY_RETURNED)
Reference = tuple[str, str]  # A kind and an external_id.


class Namesakes(NamedTuple):
    """What is stored under some references, apart from the payments at hand."""

    # Those that were paid and kept. Two of a reference are enough: any further ones are flagged, and stay so.
    payments: Sequence[StoredPayment] = ()
    paid_many_times: Collection[Reference] = ()


FindNamesakes = Callable[[set[Reference]], Namesakes]


def reference_paid(payment: Folded | StoredPayment, paid_once: Collection[str]) -> Reference | None:
    is_paid = payment.kind in paid_once and payment.state in KEPT
    return (payment.kind, payment.external_id) if is_paid and payment.external_id else None


def flag(batch: PaymentBatch, inside: Sequence[Folded], find: FindNamesakes) -> dict[int, list[str]]:
    """Flag the batch's payments, and give the new flags of those outside it."""
    paid_once = batch.provider.paid_once
    paid = [(reference, one) for one in inside if (reference := reference_paid(one, paid_once))]
    counts = Counter(reference for reference, _ in paid)
    formerly = {reference for row in batch.rows.values() if (reference := reference_paid(row, paid_once))}
    namesakes = find(formerly | counts.keys())
    outside = [(reference, one) for one in namesakes.payments if (reference := reference_paid(one, paid_once))]
    counts.update(reference for reference, _ in outside)
    twice = {reference for reference, count in counts.items() if count > 1}.difference(namesakes.paid_many_times)
    for reference, folded in paid:
        if reference in twice:
            folded.flags = sorted([*folded.flags, Flag.PAID_TWICE])
    return {
        one.id: sorted({*one.flags} ^ {Flag.PAID_TWICE})
        for reference, one in outside
        if (reference in twice) != (Flag.PAID_TWICE in one.flags)
    }
