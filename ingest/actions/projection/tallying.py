"""Keeps the tallies equal to the payments and the journal, in the transaction that changes those.

It is SQL because it runs in every batch of the inbox, and no row has to leave the database.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection

from ingest.models.payments import BANDS
from ingest.rules.facts import PAID

_CHANGES = """
INSERT INTO ingest_moneytally AS stored (quarter, source_id, currency, kind, direction, movements, amount, fee, net)
SELECT date_bin('15 minutes', at, 'epoch'), source_id, currency, movement, direction, count(*),
       sum(CASE movement WHEN 'block' THEN blocked WHEN 'release' THEN -blocked
           ELSE CASE WHEN (movement = 'settlement') = (direction = 'in') THEN amount ELSE -amount END END),
       sum(fee), sum(net)
FROM ingest_change WHERE id = ANY(%(ids)s) GROUP BY 1, 2, 3, 4, 5
ON CONFLICT (quarter, source_id, currency, kind, direction) DO UPDATE SET
    movements = stored.movements + excluded.movements, amount = stored.amount + excluded.amount,
    fee = stored.fee + excluded.fee, net = stored.net + excluded.net
"""
_PAYOUTS = """
INSERT INTO ingest_payouttally AS stored (hour, source_id, state, band, reason, payouts)
SELECT date_bin('1 hour', started_at, 'epoch'), source_id, state,
       CASE WHEN state = ANY(%(paid)s) AND settled_at IS NOT NULL
            THEN width_bucket(settled_at - started_at, %(bands)s::interval[]) ELSE 0 END,
       CASE WHEN state = 'failed' THEN reason ELSE '' END, %(sign)s * count(*)
FROM ingest_payment WHERE id = ANY(%(ids)s) AND standing AND kind = 'payout' GROUP BY 1, 2, 3, 4, 5
ON CONFLICT (hour, source_id, state, band, md5(reason)) DO UPDATE SET payouts = stored.payouts + excluded.payouts
"""


@contextmanager
def tallied(before: Collection[int], after: Collection[int]) -> Iterator[None]:
    """Around a change to payments, by their source's one writer."""
    add_payouts(before, -1)
    yield
    add_payouts(after)


def add_payouts(payment_ids: Collection[int], sign: int = 1) -> None:
    _add(_PAYOUTS, payment_ids, sign=sign, paid=[state.value for state in PAID], bands=BANDS)


def add_changes(change_ids: Collection[int]) -> None:
    """Those that move or block money."""
    _add(_CHANGES, change_ids)


def _add(sql: str, ids: Collection[int], **more: Any) -> None:
    if ids:
        with connection.cursor() as cursor:
            cursor.execute(sql, {"ids": "{" + ",".join(map(str, ids)) + "}", **more})
