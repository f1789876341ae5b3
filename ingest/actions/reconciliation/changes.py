"""What has happened to a finished reconciliation's payments since it was frozen."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from django.db import connection
from django.db.models import F, OuterRef

from ingest.actions.reconciliation.snapshots import payments_of, within
from ingest.models.bulk import ExistsByRow
from ingest.models.payments import Payment
from ingest.models.reconciliations import Line, Reconciliation

# The ORM cannot join on the elements of an array.
CHANGED = f"""
    SELECT seen.id, seen.state, seen.net
    FROM {Line._meta.db_table} line
    CROSS JOIN LATERAL unnest(line.payment_ids, line.states, line.nets) AS seen (id, state, net)
    JOIN {Payment._meta.db_table} payment ON payment.id = seen.id
    WHERE line.reconciliation_id = %s
      AND (payment.state, payment.net, payment.standing) IS DISTINCT FROM (seen.state, seen.net, true)
    ORDER BY line.id LIMIT %s
"""


@dataclass(frozen=True)
class ThenAndNow:
    payment: Payment  # As it is now.
    state: str | None = None  # As it was. None if it had not arrived.
    net: Decimal | None = None


def beside_now(seen: Sequence[tuple[int, str, Decimal | None]]) -> list[ThenAndNow]:
    payments = Payment.with_merged.in_bulk([payment_id for payment_id, _, _ in seen])
    return [ThenAndNow(payments[payment_id], state, net) for payment_id, state, net in seen]


def changes_since(reconciliation: Reconciliation, limit: int) -> list[ThenAndNow]:
    with connection.cursor() as cursor:
        cursor.execute(CHANGED, [reconciliation.pk, limit])
        changes = beside_now(cursor.fetchall())

    sources = list(reconciliation.sources.all())
    payments, last = payments_of(sources), reconciliation.last_payment_id
    newer = payments.filter(pk__gt=last).order_by("id")
    # Adding 0 hides the primary key's index, so that PostgreSQL uses the one on external_id.
    answers = payments.alias(number=F("pk") + 0).filter(external_id=OuterRef("external_id"), number__gt=last)
    answered = reconciliation.lines.filter(ExistsByRow(answers), rows__gt=0).values_list("external_id", flat=True)
    late = list(newer.filter(external_id__any=list(answered[:limit]))[:limit]) if newer.exists() else []
    if reconciliation.last_day:
        late += newer.filter(within("settled_at", sources, reconciliation.first_day, reconciliation.last_day))[:limit]
    return [*changes, *map(ThenAndNow, dict.fromkeys(late))][:limit]
