"""A reprocessing in words, for its page and for the terminal."""

from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from dashboard.common import badges, formats
from ingest.actions.reprocessing.selecting import MOST_COUNTED
from ingest.models.reprocessings import Pause, Reprocessing, Stage
from ingest.rules.facts import Direction


class Headline(NamedTuple):
    tone: str
    text: str


def headline(reprocessing: Reprocessing) -> Headline:
    counts = {
        name: formats.number(getattr(reprocessing, name)) for name in ("total", "ended", "succeeded", "failed", "left")
    }
    match reprocessing.stage, reprocessing.paused_for:
        case Stage.RUNNING, None:
            return Headline("info", _("Running: %(ended)s of %(total)s done.") % counts)
        case Stage.PAUSED, Pause.TRIAL:
            text = _("The trial is over. Succeeded: %(succeeded)s. Failed again: %(failed)s. Waiting: %(left)s.")
            return Headline("warn" if reprocessing.failed else "ok", text % counts)
        case Stage.PAUSED, Pause.FAILURES:
            text = _("Paused by itself, because too many runs failed again. Fix the cause, then resume.")
            return Headline("bad", text)
        case Stage.PAUSED, Pause.ASKED:
            return Headline("warn", _("Paused after %(ended)s of %(total)s.") % counts)
        case Stage.CANCELLED, None:
            return Headline("neutral", _("Cancelled after %(ended)s of %(total)s. The rest are as they were.") % counts)
    if retrying := reprocessing.retrying:
        text = _("All were rerun. Succeeded: %(succeeded)s. Failed again: %(failed)s. Still retrying: %(retrying)s.")
        return Headline("warn", text % (counts | {"retrying": formats.number(retrying)}))
    if reprocessing.failed:
        return Headline("warn", _("Finished. Succeeded: %(succeeded)s. Failed again: %(failed)s.") % counts)
    return Headline("ok", _("Finished: %(succeeded)s of %(total)s succeeded.") % counts)


def money(reprocessing: Reprocessing) -> list[tuple[str, str]]:
    """A label and an amount for each currency and direction. An event and its change would add up to double."""
    labels = {
        "money": {Direction.IN: _("Money in"), Direction.OUT: _("Money out")},
        "changes_money": {Direction.IN: _("Changes: net in"), Direction.OUT: _("Changes: net out")},
    }
    return [
        (label[direction], formats.money(Decimal(total), currency))
        for sums, label in labels.items()
        for currency, direction, total in reprocessing.preview.get(sums, ())
    ]


def warnings(reprocessing: Reprocessing) -> list[str]:
    preview = {"migrated": 0} | reprocessing.preview  # An earlier version's preview lacks it.
    found = {
        "succeeded": ngettext(
            "%(count)s run has already succeeded. Its effect is repeated unless the handler checks its keys.",
            "%(count)s runs have already succeeded. Their effects are repeated unless the handler checks its keys.",
            preview["succeeded"],
        ),
        "migrated": ngettext(
            "%(count)s change is from before the upgrade. It is posted twice if it was posted under another key then.",
            "%(count)s changes are from before the upgrade. Any posted under another key then is posted twice.",
            preview["migrated"],
        ),
        "first_runs": ngettext(
            "The handler has never run on this %(count)s change. Check that nothing else has posted it.",
            "The handler has never run on these %(count)s changes. Check that nothing else has posted them.",
            preview["first_runs"],
        )
        if preview.get("changes")
        else ngettext(
            "The handler has never run on this %(count)s event. Check that nothing else has acted on it.",
            "The handler has never run on these %(count)s events. Check that nothing else has acted on them.",
            preview["first_runs"],
        ),
        "unpriced": ngettext(
            "%(count)s movement has no known amount, and is not in the sums.",
            "%(count)s movements have no known amount, and are not in the sums.",
            preview["unpriced"],
        ),
    }
    return [text % {"count": formats.number(preview[name])} for name, text in found.items() if preview[name]]


def left_out(reprocessing: Reprocessing) -> list[tuple[str, str]]:
    labels = {
        "succeeded": _("Already succeeded"),
        "unfinished": _("Pending, running or retrying"),
        "handled": _("Handled another way"),
        "retired": _("Of a retired handler"),
        "moved": _("Its handler has moved between events and changes"),
        "not_webhooks": _("Imported, looked up or recorded by hand"),
        "imported": _("Imported history"),
        "taken": _("Already in a running reprocessing"),
    }
    many = _("Over %(count)s") % {"count": formats.number(MOST_COUNTED)}
    return [
        (labels[why], many if count > MOST_COUNTED else formats.number(count))
        for why, count in reprocessing.preview["left_out"].items()
    ]


def stage_badge(reprocessing: Reprocessing) -> str:
    if reprocessing.stage == Stage.FINISHED:
        return badges.badge(reprocessing.stage, _("Finished"), "warn" if reprocessing.failed else "ok")
    return badges.badge(reprocessing.stage)
