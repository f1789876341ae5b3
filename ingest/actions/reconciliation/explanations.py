"""Notes on differences. A note carries over for as long as the difference stays the same."""

from collections.abc import Hashable
from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.models.reconciliations import Explanation, Line, Reconciliation


@transaction.atomic
def explain(actor: Actor, line: Line, text: str, now: datetime) -> None:
    if not text.strip():
        raise ActionError(_("Write what explains the difference."))
    Explanation.objects.create(line=line, text=text.strip(), author=actor.name[:200], created_at=now)
    record(actor, "reconciliation.explain", line.reconciliation, text, line=line.pk, external_id=line.external_id)


class Explanations:
    """Those written on this reconciliation, and on earlier ones of any of its sources."""

    def __init__(self, reconciliation: Reconciliation) -> None:
        related = Reconciliation.objects.filter(pk__lte=reconciliation.pk, sources__in=reconciliation.sources.all())
        self.notes: dict[Hashable, list[Explanation]] = {}
        for note in Explanation.objects.filter(line__reconciliation__in=related).select_related("line").order_by("id"):
            self.notes.setdefault(_difference(note.line), []).append(note)

    def of(self, line: Line) -> list[Explanation]:
        return self.notes.get(_difference(line), [])


def _difference(line: Line) -> Hashable:
    subject = line.external_id or tuple(line.payment_ids) or (line.sheet, line.line, line.day, str(line.problems))
    return subject, line.outcome, line.currency, line.expected, line.actual
