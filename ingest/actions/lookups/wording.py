"""Troubles and gaps in words, for pages, commands and notifications alike."""

from collections.abc import Iterable
from datetime import datetime
from zoneinfo import ZoneInfo

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ingest.models.lookups import Job
from ingest.models.sources import Source
from ingest.rules.providers.api import Gap
from ingest.rules.troubles import Trouble

TROUBLES = {
    Trouble.UNAUTHORIZED: _("%(provider)s refused the credentials (HTTP %(number)s). An admin can enter new ones."),
    Trouble.FORBIDDEN: _(
        "%(provider)s refused access (HTTP 403). Check that the credentials may read, and that it allows this "
        "server's address."
    ),
    Trouble.LIMITED: _("%(provider)s asked Recibo to slow down (HTTP 429, or Retry-After)."),
    Trouble.FAILING: _("%(provider)s's API failed (HTTP %(number)s)."),
    Trouble.STATUS: _("%(provider)s gave an unexpected answer (HTTP %(number)s). Check the API's URL."),
    Trouble.TIMEOUT: _("%(provider)s timed out: it did not answer within %(number)s seconds."),
    Trouble.UNREACHABLE: _("%(provider)s could not be reached, or broke off the connection."),
    Trouble.TLS: _("No secure connection to %(provider)s could be made. Check its certificate, and yours."),
    Trouble.ADDRESS: _("The API's address is refused: it must be public and HTTPS, or in RECIBO_FORWARD_NETWORKS."),
    Trouble.NOT_JSON: _("%(provider)s answered with something that is not JSON, such as an HTML page."),
    Trouble.SHAPE: _("%(provider)s's answer does not have the documented shape. Check the API's URL."),
    Trouble.TOO_LARGE: _("%(provider)s's answer was too large: over %(number)s MB."),
    Trouble.REPEATED: _("%(provider)s repeated a page of its list, so rows may be missing."),
    Trouble.EMPTY_PAGE: _("%(provider)s gave an empty page in the middle of its list, so rows may be missing."),
    Trouble.SHIFTING: _("%(provider)s's rows kept shifting between pages, so some may be missing."),
    Trouble.ENDLESS: _("%(provider)s's list had not ended after %(number)s pages."),
    Trouble.BUDGET: _("This source has used up its budget of calls to %(provider)s."),
    Trouble.FAULT: _("The code that asks %(provider)s failed, or is not installed. The log says why."),
    Trouble.STOPPED: _("It was stopped, or the API's credentials were changed."),
}
GAPS = {
    Gap.PAYOUTS: _("payouts"),
    Gap.BANK_TRANSFERS: _("bank transfers"),
    Gap.INSTANT_PAYMENTS: _("instant payments"),
    Gap.CREDITS: _("credits to the account"),
    Gap.LINKS: _("collection links"),
    Gap.BOLETOS: _("boletos"),
    Gap.CARDS: _("card and ledger entries"),
    Gap.RETURNS: _("returns"),
    Gap.DISPUTES: _("disputes"),
    Gap.LATE_CHANGES: _("returns and reversals of earlier days' payments"),
}


def describe(source: Source, trouble: str, number: int | None = None, until: datetime | None = None) -> str:
    text = TROUBLES[Trouble(trouble)] % {"provider": source.rules.label, "number": number}
    if not until:
        return text
    time = f"{until.astimezone(ZoneInfo(source.time_zone)):%Y-%m-%d %H:%M:%S} ({source.time_zone})"
    return " ".join([text, gettext("The next call can be made at %(time)s.") % {"time": time}])


def trouble_of(job: Job) -> str:
    """Why a job failed or waits, or nothing."""
    is_held = job.trouble in (Trouble.LIMITED, Trouble.BUDGET)
    return describe(job.source, job.trouble, job.trouble_number, job.due_at if is_held else None) if job.trouble else ""


def cannot_list(source: Source, gaps: Iterable[str]) -> str:
    if not (names := ", ".join(str(GAPS[Gap(gap)]) for gap in gaps)):
        return ""
    text = gettext("A check does not cover what %(provider)s's API cannot be relied on to list: %(names)s.")
    return text % {"provider": source.rules.label, "names": names}
