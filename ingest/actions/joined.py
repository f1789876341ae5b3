from django.db.models import Q

from ingest.models.payments import Payment


def rows_of(payment: Payment) -> list[int]:
    """The ids under which a payment's notes, proof and proposals lie: its own, and those of the rows that joined it."""
    return list(Payment.with_merged.filter(Q(pk=payment.pk) | Q(merged_into=payment)).values_list("pk", flat=True))
