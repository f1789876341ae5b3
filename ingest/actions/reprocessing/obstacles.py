"""Why a handler's runs would wait, and why those of a reprocessing failed again."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Count, Max
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from ingest.actions.reprocessing.scheduling import held_runs
from ingest.actions.workers import why_jobs_wait
from ingest.models.reprocessings import FAILED_AGAIN, Reprocessing, Turn
from ingest.models.runs import Handler
from ingest.models.workers import Worker

LONG_HOLD = timedelta(minutes=1)


def obstacles(reprocessing: Reprocessing, now: datetime) -> tuple[list[str], bool]:
    """Sentences for the operator, and whether every run that is left is held up."""
    workers = list(Worker.objects.alive(now))
    if not workers:
        return [_("No worker is running. The runs wait until one starts.")], True
    if why := why_jobs_wait(now):
        return [why], True
    left = reprocessing.selected.filter(turn__in=[Turn.WAITING, Turn.RELEASED])
    handlers = reprocessing.handlers.filter(retired_at=None).order_by("name")
    found = [obstacle(handler, workers, now) for handler in handlers if left.filter(handler=handler).exists()]
    sentences = list(filter(None, found))
    if held := held_runs(reprocessing).count():
        sentences.append(
            ngettext(
                "%(count)s run waits behind a retrying run of its payment.",
                "%(count)s runs wait behind retrying runs of their payments.",
                held,
            )
            % {"count": held}
        )
    return sentences, bool(found) and (all(found) or held == reprocessing.left)


def obstacle(handler: Handler, workers: Iterable[Worker], now: datetime) -> str:
    if handler.gone:
        return _("%(handler)s answered 410 Gone, and was paused. Its runs wait until it is resumed.") % {
            "handler": handler
        }
    if handler.paused_at:
        return _("%(handler)s is paused. Its runs wait until it is resumed.") % {"handler": handler}
    if not handler.is_served(workers):
        return _("No running worker has %(handler)s. Its runs wait until one does.") % {"handler": handler}
    if handler.held_until and handler.held_until > now + LONG_HOLD:
        return _("%(handler)s is held back by its rate limit or by a Retry-After.") % {"handler": handler}
    return ""


def new_causes(reprocessing: Reprocessing, most: int = 5) -> list[tuple[str, int, int]]:
    """The commonest first, each with its count and a run as an example. A cause is outside text: mask it."""
    failed = reprocessing.selected.filter(turn__in=FAILED_AGAIN).exclude(run__cause="")
    causes = failed.values_list("run__cause").annotate(runs=Count("*"), example=Max("run"))
    return list(causes.order_by("-runs", "example")[:most])
