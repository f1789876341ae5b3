"""An operator starts, pauses, resumes and cancels a reprocessing. Asking twice is the same as asking once."""

from datetime import datetime, timedelta

from django.db.models import OuterRef, Q, Subquery
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.reasons import required_reason
from ingest.actions.reprocessing.scheduling import PREVIEW_LIFE, exclusively, take_back
from ingest.actions.waking import wake
from ingest.models.bulk import ExistsByRow
from ingest.models.reprocessings import Pause, Reprocessing, SelectedRun, Stage, Turn
from ingest.scope import covers, current, unscoped

TRIAL = 10
SLOWEST, FASTEST = 0.01, 100_000  # Runs a second.
STARTABLE_FOR = PREVIEW_LIFE - timedelta(hours=1)  # So that none starts while it is being discarded.


def start(
    actor: Actor, preview: Reprocessing, reason: str, now: datetime, rate: float | None = None, trial: bool = False
) -> Reprocessing:
    """Returns the reprocessing that has the runs: this one, or another that someone started on all of them first."""
    reason = required_reason(reason)
    check_rate(rate)
    own = current()
    with exclusively(), unscoped():  # A reprocessing that spans other sources may have these runs.
        preview.refresh_from_db()
        if preview.stage != Stage.PREVIEW:
            return preview
        if not preview.total:
            raise ActionError(_("There is nothing to reprocess in this selection."))
        if preview.created_at < now - STARTABLE_FOR:
            raise ActionError(_("This preview is too old to start. Select the runs again."))
        others = Reprocessing.objects.filter(
            Q(stage=Stage.RUNNING) | Q(stage__in=[Stage.PAUSED, Stage.FINISHED], started_at__gte=preview.created_at)
        )
        theirs = SelectedRun.objects.filter(reprocessing__in=others).exclude(turn=Turn.SKIPPED)
        same_subject = Q(event=OuterRef("event")) | Q(change=OuterRef("change"))
        twin = theirs.filter(same_subject, handler=OuterRef("handler"), attempts=OuterRef("attempts"))
        taken = preview.selected.filter(ExistsByRow(twin))
        if taken.count() == preview.total:
            other = Subquery(twin.values("reprocessing")[:1])
            first = Reprocessing.objects.get(pk=taken.values_list(other, flat=True)[0])
            if not covers(own, first.scope):
                raise ActionError(_("Someone has already started to reprocess these runs."))
            return first
        preview.skipped = taken.update(turn=Turn.SKIPPED)
        preview.author, preview.reason, preview.started_at = actor.name[:200], reason, now
        _run(preview, now, rate, TRIAL if trial else None)
        details = {"runs": preview.total, "selection": preview.selection, "rate": rate, "trial": preview.trial}
        record(actor, "reprocessing.start", preview, reason, **details, succeeded=preview.preview["succeeded"])
    return preview


def pause(actor: Actor, reprocessing: Reprocessing) -> None:
    with exclusively():
        reprocessing.refresh_from_db()
        if reprocessing.stage == Stage.RUNNING:
            take_back(reprocessing)
            reprocessing.stage, reprocessing.paused_for = Stage.PAUSED, Pause.ASKED
            reprocessing.save()
            record(actor, "reprocessing.pause", reprocessing)


def resume(
    actor: Actor, reprocessing: Reprocessing, now: datetime, rate: float | None, resumed_at: datetime | None = None
) -> None:
    """`resumed_at` is as the operator saw it, so that nobody ends a pause whose cause they have not read."""
    check_rate(rate)
    with exclusively():
        reprocessing.refresh_from_db()
        if reprocessing.stage == Stage.PAUSED:
            if resumed_at not in (None, reprocessing.resumed_at):
                raise ActionError(_("It was resumed meanwhile, and has paused again. See why before you resume it."))
            _run(reprocessing, now, rate, reprocessing.trial if reprocessing.paused_for == Pause.ASKED else None)
            record(actor, "reprocessing.resume", reprocessing, rate=rate)


def cancel(actor: Actor, reprocessing: Reprocessing, now: datetime) -> None:
    with exclusively():
        reprocessing.refresh_from_db()
        if reprocessing.stage in (Stage.RUNNING, Stage.PAUSED):
            take_back(reprocessing)
            reprocessing.stage, reprocessing.paused_for, reprocessing.finished_at = Stage.CANCELLED, None, now
            reprocessing.save()
            record(actor, "reprocessing.cancel", reprocessing, not_run=reprocessing.left - reprocessing.released)


def check_rate(rate: float | None) -> None:
    if rate is not None and not SLOWEST <= rate <= FASTEST:
        raise ActionError(
            _("The rate must be from %(least)s to %(most)s runs a second.") % {"least": SLOWEST, "most": FASTEST}
        )


def _run(reprocessing: Reprocessing, now: datetime, rate: float | None, trial: int | None) -> None:
    reprocessing.stage, reprocessing.paused_for = Stage.RUNNING, None
    reprocessing.rate, reprocessing.trial, reprocessing.paced_until = rate, trial, None
    reprocessing.resumed_at, reprocessing.ended_since, reprocessing.latest_results = now, 0, ""
    reprocessing.save()
    wake()
