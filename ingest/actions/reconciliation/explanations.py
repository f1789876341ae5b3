"""A person explains a difference, corrects the note, or takes it back."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation.differences import lock, reconsider
from ingest.actions.reconciliation.notes import Explanations
from ingest.models.reconciliations import Difference, Explanation, Line, Standing
from ingest.models.sources import Source
from ingest.rules.matching import Outcome


@transaction.atomic
def explain(actor: Actor, line: Line, text: str, now: datetime, replacing: int | None = None) -> None:
    """`replacing` is the last note that the author saw. Saying the same again does nothing."""
    if not (text := text.strip()):
        raise ActionError(_("Write what explains the difference."))
    if line.outcome == Outcome.MATCHED:
        raise ActionError(_("This line matches, so there is nothing to explain."))
    notes = _notes(line)
    if notes and notes[-1].text == text:
        return
    _withdraw(notes, replacing, now)
    Explanation.objects.create(line=line, text=text, author=actor.name[:200], created_at=now)
    record(actor, "reconciliation.explain", line.reconciliation, text, line=line.pk, external_id=line.external_id)
    reconsider([line])


@transaction.atomic
def explain_all(actor: Actor, differences: QuerySet[Difference], text: str, now: datetime) -> int:
    """Only those that are still open get the note. Returns how many they were."""
    for source in Source.objects.filter(pk__in=differences.values("source")).order_by("pk"):
        lock(source)
    lines = [one.line for one in differences.filter(standing=Standing.OPEN).select_related("line__reconciliation")]
    for line in lines:
        explain(actor, line, text, now)
    return len(lines)


@transaction.atomic
def withdraw(actor: Actor, line: Line, seen: int | None, now: datetime) -> None:
    if notes := _notes(line):
        _withdraw(notes, seen, now)
        record(actor, "reconciliation.withdraw", line.reconciliation, line=line.pk, external_id=line.external_id)
        reconsider([line])


def _notes(line: Line) -> list[Explanation]:
    """Nobody else can write one until the caller's transaction ends."""
    sources = list(line.reconciliation.sources.order_by("pk"))
    for source in sources:
        lock(source)
    return Explanations(sources, about=line).of(line)


def _withdraw(notes: Sequence[Explanation], seen: int | None, now: datetime) -> None:
    if notes and notes[-1].pk != seen:
        message = _("%(author)s has explained this meanwhile. Read that note, and send yours again to replace it.")
        raise ActionError(message % {"author": notes[-1].author})
    Explanation.objects.filter(pk__in=[note.pk for note in notes]).update(withdrawn_at=now)
