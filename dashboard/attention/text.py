"""An item in words: what it is about, where its rows are, and how long it has been or has left."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from dashboard.common import badges, formats
from dashboard.common.links import naming, rows_url
from dashboard.expectations.text import answer
from ingest.actions.attention.kinds import KINDS, Kind
from ingest.actions.lookups.wording import describe
from ingest.models.attention import Concern, Item, Items
from ingest.models.expectations import Expectation
from ingest.models.payments import Payment
from ingest.rules.expectations import Status
from ingest.rules.masking import mask_text
from ingest.rules.verification import Allowance

_GRAVE = (
    Concern.UNANNOUNCED,
    Concern.UNEXPECTED,
    Concern.NO_WORKER,
    Concern.NO_PROVIDER,
    Concern.REFUSED,
    Concern.RECOVERABLE,
    Concern.SET_ASIDE,
    Concern.IMBALANCE,
    Concern.DISPUTE,
    Concern.PAID_TWICE,
    Concern.REVERSAL,
    Concern.CONFLICT,
    Concern.ABSENT,
)
_MILD = (Concern.DOUBTFUL, Concern.UNREADABLE, Concern.UNKNOWN_TYPE)
TONES = {concern: "bad" if concern in _GRAVE else "info" if concern in _MILD else "warn" for concern in Concern}


@dataclass(frozen=True)
class Row:
    item: Item
    kind: Kind
    tone: str
    subject: str
    url: str
    detail: str
    clock: str
    pressing: bool
    snoozed: bool


def with_subjects(items: Items) -> Items:
    return items.select_related("payment", "source", "taken_by")


def rows_of(items: Iterable[Item], now: datetime) -> list[Row]:
    near = now + timedelta(hours=settings.RECIBO_DEADLINE_HOURS)
    items = list(items)
    keys = [int(item.key) for item in items if item.kind in (Concern.OVERDUE, Concern.UNEXPECTED)]
    expected = Expectation.objects.select_related("source", "payment").in_bulk(keys)

    def about(item: Item) -> tuple[str, str, str]:
        if item.kind in (Concern.OVERDUE, Concern.UNEXPECTED):
            return _of_expectation(expected[int(item.key)], now)
        return _of_payment(item, item.payment) if item.payment else _of_pipeline(item, now)

    return [
        Row(
            item,
            KINDS[Concern(item.kind)],
            TONES[Concern(item.kind)],
            *about(item),
            clock=_clock(item, now),
            pressing=item.kind == Concern.DISPUTE and not item.closed_at and item.due_at <= near,
            snoozed=bool(item.snoozed_until and item.snoozed_until > now),
        )
        for item in items
    ]


def _clock(item: Item, now: datetime) -> str:
    if item.closed_at and item.continued_in:
        return _("Went on in another item")
    if item.closed_at:
        return _("Cleared %(ago)s") % {"ago": formats.ago(item.closed_at)}
    span = abs(now - (item.due_at if item.kind == Concern.DISPUTE else min(item.due_at, item.opened_at)))
    time = {"time": formats.duration(max(span // timedelta(minutes=1), 1) * 60)}
    if item.kind != Concern.DISPUTE:
        return _("For %(time)s") % time
    return (_("%(time)s left") if item.due_at > now else _("%(time)s overdue")) % time


def _of_expectation(expectation: Expectation, now: datetime) -> tuple[str, str, str]:
    detail = answer(expectation, now).headline
    if expectation.stored_status == Status.WAITING:
        detail = f"{formats.money(expectation.amount, expectation.currency)}. {detail}"
    return mask_text(expectation.external_id), reverse("expectation", args=[expectation.pk]), detail


def _of_payment(item: Item, payment: Payment) -> tuple[str, str, str]:
    subject = mask_text(payment.external_id or "") or _("Payment %(id)s") % {"id": payment.pk}
    url = reverse("payment", args=[payment.pk])
    words = {
        "amount": formats.money(payment.amount, payment.currency),
        "blocked": formats.money(payment.blocked, payment.currency),
        "returned": formats.money(payment.returned, payment.currency),
        "deadline": formats.when(item.due_at),
        "state": badges.word(payment.state),
        "times": item.mark.partition(" ")[0],
    }
    match item.kind:
        case Concern.DISPUTE if not item.closed_at:
            blocked = _("An unknown amount is blocked.") if payment.blocked is None else _("%(blocked)s is blocked.")
            blocked = _("Nothing of %(amount)s is blocked now.") if payment.blocked == 0 else blocked
            due = _("Deadline: %(deadline)s.") if payment.deadline else _("Estimated deadline: %(deadline)s.")
            detail = f"{blocked} {due}"
        case Concern.PAID_TWICE:
            detail = _("%(times)s payments settled under this id, the first of %(amount)s.")
            if subject == payment.external_id:  # A masked one stays out of the address; its page lists the others.
                url = rows_url("payments", source=str(item.source), external_id=subject, flag="paid_twice")
        case Concern.UNKNOWN_NET if payment.amount is None:
            detail = _("No event gives its amount. State: %(state)s.")
        case _:
            detail = _("%(amount)s. State: %(state)s.")
    return subject, url, detail % words


def _of_pipeline(item: Item, now: datetime) -> tuple[str, str, str]:
    source, details = item.source.name if item.source else "", item.details
    count: int = details.get("count", 0)
    number = {"count": formats.number(count)}
    events = ngettext("%(count)s event.", "%(count)s events.", count) % number
    deliveries = ngettext("%(count)s delivery.", "%(count)s deliveries.", count) % number
    lately = (item.closed_at or now) - timedelta(days=settings.RECIBO_ODD_EVENT_DAYS)
    match Concern(item.kind):
        case Concern.NO_JOBS if details["redis_away"]:
            return "Redis", reverse("handlers"), _("No worker can reach Redis.")
        case Concern.NO_JOBS:
            return "Redis", reverse("handlers"), _("Redis answers, but runs no jobs.")
        case Concern.NO_WORKER:
            return _("Workers"), reverse("handlers"), _("No worker has been heard from.")
        case Concern.BACKLOG if "handler" in details:
            text = ngettext("%(count)s run is waiting.", "%(count)s runs are waiting.", count)
            return details["handler"], reverse("handlers"), text % number
        case Concern.BACKLOG:
            text = ngettext("%(count)s delivery is not yet read.", "%(count)s deliveries are not yet read.", count)
            return _("Inbox"), reverse("handlers"), text % number
        case Concern.FAILING if details["gone"]:
            return details["handler"], reverse("handlers"), _("It answered 410 Gone, and was paused.")
        case Concern.FAILING:
            text = ngettext("%(count)s run is waiting for a retry.", "%(count)s runs are waiting for a retry.", count)
            return details["handler"], rows_url("runs", status="retrying", handler=details["handler"]), text % number
        case Concern.FAILURES if not count:
            text = _("Its runs went to be reprocessed. They had failed with: %(cause)s")
            return details["handler"], reverse("reprocessings"), text % {"cause": mask_text(details["cause"])}
        case Concern.FAILURES | Concern.STRANDED:
            text = ngettext("%(count)s run failed: %(cause)s", "%(count)s runs failed: %(cause)s", count)
            detail = text % {**number, "cause": mask_text(details["cause"])}
            url = reverse("failures") if item.kind == Concern.STRANDED else rows_url("runs", **details["runs"])
            return details["handler"], url, detail
        case Concern.REFUSED:
            url = rows_url("deliveries", source=source, refused=1, from_time=item.due_at)
            return source, url, _("Nothing but refusals since %(time)s.") % {"time": formats.when(item.due_at)}
        case Concern.RECOVERABLE:
            return source, reverse("source", args=[item.source_id]), _("Deliveries that were refused would pass now.")
        case Concern.NO_PROVIDER:
            return source, reverse("source", args=[item.source_id]), _("It needs %(provider)s.") % details
        case Concern.SET_ASIDE:
            return source, rows_url("deliveries", source=source, set_aside=1), deliveries
        case Concern.UNCHECKED:
            return source, rows_url("deliveries", source=source, verdict="error"), deliveries
        case Concern.DIFFERENCES:
            text = ngettext(
                "%(count)s difference from reconciliation %(id)s is open.",
                "%(count)s differences from reconciliation %(id)s are open.",
                count,
            )
            url = rows_url("differences", source=source, found_in=details["reconciliation"])
            return source, url, text % {**number, "id": details["reconciliation"]}
        case Concern.SILENT:
            detail = _("No verified delivery since %(time)s.") % {"time": formats.when(item.due_at)}
            if item.source and (advice := item.source.rules.when_silent):
                detail = detail + " " + _(advice)
            return source, reverse("source", args=[item.source_id]), detail
        case Concern.API if item.source:
            detail = describe(item.source, details["trouble"], details["number"])
            return source, reverse("source", args=[item.source_id], fragment="api"), detail
        case Concern.QUARANTINE:
            rooms = {
                Allowance.AUTHENTIC: _("%(share)s of the room for refusals with a right signature is used."),
                Allowance.WELL_FORMED: _("%(share)s of the room for well-formed refusals is used."),
                Allowance.JUNK: _("%(share)s of the room for other refusals is used."),
            }
            text = rooms[details["allowance"]]
            detail = text % {"share": formats.percent(details["percent"] / 100)}
            return source, reverse("source", args=[item.source_id]) + "#quarantine", detail
        case Concern.DOUBTFUL:
            text = ngettext("%(count)s delivery may be new.", "%(count)s deliveries may be new.", count)
            return source, rows_url("deliveries", source=source, doubtful=1), text % number
        case Concern.PROBLEM:
            return mask_text(details["problem"]), rows_url("events", source=source, problem=details["problem"]), events
        case Concern.UNKNOWN_TYPE:
            url = rows_url("events", source=source, from_time=lately, **naming("type", details["type"]))
            return mask_text(details["type"]), url, events
        case Concern.UNREADABLE:
            return source, rows_url("events", source=source, status="unreadable", from_time=lately), events
        case other:
            return source or str(KINDS[other].title), reverse("attention-item", args=[item.pk]), ""
