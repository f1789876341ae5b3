"""The links by which a person says that a ledger's row means a payment."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation.candidates import suggestions_for
from ingest.actions.reconciliation.differences import reconsider
from ingest.actions.reconciliation.snapshots import payments_of
from ingest.models.reconciliations import Line, ManualMatch, Reconciliation
from ingest.rules.matching import NO_CURRENCY, Outcome


@transaction.atomic
def link(actor: Actor, line: Line, payment_id: int, now: datetime) -> None:
    """Linking the same two again does nothing."""
    reconciliation = line.reconciliation
    payment = payments_of(list(reconciliation.sources.all())).filter(pk=payment_id).first()
    if not payment or line.outcome != Outcome.ONLY_IN_LEDGER:
        raise ActionError(_("That payment cannot be linked to this row."))
    if line.currency not in (payment.currency, NO_CURRENCY):
        raise ActionError(_("That payment is in another currency than this row."))
    if own := reconciliation.lines.filter(rows__gt=0, payment_ids__contains=[payment_id]).first():
        raise ActionError(_("Line %(line)s of the file already names that payment.") % {"line": own.line})
    _link(actor, line, payment_id, now)
    reconsider([line], [payment])


@transaction.atomic
def accept(actor: Actor, reconciliation: Reconciliation, keys: Collection[str], now: datetime) -> int:
    """Link the suggestions with these keys that still stand. Returns how many they were."""
    chosen = {one.unlisted.payment_ids[0]: one.row for one in suggestions_for(reconciliation) if one.key in keys}
    payments = payments_of(list(reconciliation.sources.all())).filter(id__any=list(chosen))
    for payment in payments:
        _link(actor, chosen[payment.pk], payment.pk, now)
    if payments:
        reconsider(list(chosen.values()), payments)
    return len(payments)


def _link(actor: Actor, line: Line, payment_id: int, now: datetime) -> None:
    defaults = {"external_id": line.subject, "author": actor.name[:200], "created_at": now}
    stored, is_new = ManualMatch.objects.get_or_create(payment_id=payment_id, defaults=defaults)
    if stored.external_id != line.subject:
        raise ActionError(_("That payment is already linked to another row."))
    if is_new:
        record(actor, "reconciliation.link", line.reconciliation, external_id=line.subject, payment=payment_id)


@transaction.atomic
def unlink(actor: Actor, line: Line, payment_id: int) -> None:
    if stored := manual_matches_on(line).filter(payment_id=payment_id).first():
        stored.delete()
        record(actor, "reconciliation.unlink", line.reconciliation, external_id=line.subject, payment=payment_id)
        reconsider([line], [stored.payment])


def manual_matches_on(line: Line) -> QuerySet[ManualMatch]:
    return ManualMatch.objects.filter(external_id=line.subject, payment__source__in=line.reconciliation.sources.all())
