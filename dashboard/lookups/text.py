"""Look-ups, sweeps and checked days in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from dashboard.common import badges, formats
from ingest.actions.coverage import Day
from ingest.actions.lookups.wording import GAPS, trouble_of
from ingest.models.lookups import Answer, ApiAccess, Lookup, Sweep
from ingest.models.sources import Source
from ingest.rules.facts import Direction
from ingest.rules.providers.api import Api, Gap


def answer(lookup: Lookup) -> tuple[str, str]:
    """Its tone, and what the provider said."""
    words = {"provider": lookup.source.rules.label, "state": badges.word(lookup.state or "")}
    says = _("%(provider)s says: %(state)s.") if lookup.state else _("%(provider)s knows it.")
    match lookup.answer:
        case None if lookup.finished_at:
            return "bad", " ".join([_("There is no answer."), trouble_of(lookup)])
        case None:
            return "info", " ".join([_("Asking %(provider)s…") % words, trouble_of(lookup)]).strip()
        case Answer.NEWS:
            return "ok", " ".join([says % words, _("That was news, and is now recorded.")])
        case Answer.KNOWN if lookup.found:
            return "neutral", " ".join([says % words, _("That adds nothing to what was recorded.")])
        case Answer.KNOWN:
            return "neutral", _("%(provider)s knows the id, but tells of no money that has moved.") % words
        case Answer.UNCLEAR:
            return "warn", _("%(provider)s has a row for it that cannot be read. It needs attention.") % words
        case Answer.UNASKABLE:
            return "neutral", _("%(provider)s's API cannot be asked about this kind of payment by this id.") % words
    access = ApiAccess.objects.filter(source=lookup.source).first()
    api = access.api if access and lookup.external_id and not lookup.end_to_end_id else None
    return "warn", " ".join([_unknown(lookup, api) % words, *(_limits(api) if api else ())])


def _unknown(lookup: Lookup, api: Api | None) -> str:
    """An API that finds only one direction by external_id has said nothing of the other."""
    referenced = list(api.referenced if api and not lookup.direction else Direction)
    if referenced == [Direction.IN]:
        return _("%(provider)s knows no incoming payment with this id. Its API cannot find payouts by external_id.")
    if referenced == [Direction.OUT]:
        return _("%(provider)s knows no payout with this id. Its API cannot find incoming payments by external_id.")
    return _("%(provider)s does not know this payment.")


def _limits(api: Api) -> Iterator[str]:
    """Where a search by external_id does not look, so that "unknown" is not taken for "never paid"."""
    if api.searched_days:
        yield _("Only the last %(count)s days were searched.") % {"count": api.searched_days}
    if others := [str(GAPS[gap]) for gap in api.gaps if gap in (Gap.BANK_TRANSFERS, Gap.INSTANT_PAYMENTS)]:
        yield _("These credentials do not cover: %(names)s.") % {"names": ", ".join(others)}


def findings(missed: int, absent: int, unclear: int) -> list[str]:
    sentences = [
        (
            missed,
            ngettext(
                "%(count)s payment was missing or out of date, and is now filled in.",
                "%(count)s payments were missing or out of date, and are now filled in.",
                missed,
            ),
        ),
        (
            absent,
            ngettext(
                "%(count)s payment of ours is unknown to the provider.",
                "%(count)s payments of ours are unknown to the provider.",
                absent,
            ),
        ),
        (
            unclear,
            ngettext(
                "%(count)s listed row could not be read, and is in no payment.",
                "%(count)s listed rows could not be read, and are in no payment.",
                unclear,
            ),
        ),
    ]
    return [sentence % {"count": formats.number(count)} for count, sentence in sentences if count]


def outcome(sweep: Sweep, days: Sequence[Day]) -> list[str]:
    """What a finished sweep found. `days` are its own."""
    found = findings(sweep.missed, sweep.absent, sweep.unclear)
    if sweep.trouble:
        unchecked = _("It checked no day from %(day)s on.") % {"day": formats.day(sweep.next_day)}
        return [trouble_of(sweep), unchecked, *found]
    listed = ngettext("The provider listed %(count)s payment.", "The provider listed %(count)s payments.", sweep.listed)
    unended = [] if days[-1].checked_at else [_("A day that was not over does not count as checked.")]
    return [listed % {"count": formats.number(sweep.listed)}, *(found or [_("None was missing.")]), *unended]


def checked(source: Source, days: Sequence[Day]) -> list[str]:
    done, words = sum(bool(day.checked_at) for day in days), {"provider": source.rules.label}
    if not source.rules.api and not done:
        return [_("Not checked: %(provider)s has no API that Recibo can ask.") % words]
    text = ngettext(
        "%(checked)s of %(count)s day checked against %(provider)s.",
        "%(checked)s of %(count)s days checked against %(provider)s.",
        len(days),
    )
    counts = (sum(getattr(day, name) for day in days) for name in ("missed", "absent", "unclear"))
    lacking = [] if source.has_api else [_("The source has no API credentials.")]
    return [text % {**words, "checked": done, "count": len(days)}, *lacking, *findings(*counts)]


def tone(days: Sequence[Day]) -> str:
    if any(day.absent or day.unclear for day in days):
        return "warn"
    return "ok" if all(day.checked_at for day in days) else "neutral"


@dataclass(frozen=True)
class Stretch:
    """One day, or several in a row of which nothing is known."""

    day: Day
    since: date


def stretches(days: Sequence[Day]) -> list[Stretch]:
    """The latest first."""
    runs = groupby(reversed(days), lambda one: one.day if one.checked_at or one.missed or one.absent else None)
    return [Stretch(run[0], run[-1].day) for run in (list(alike) for _key, alike in runs)]
