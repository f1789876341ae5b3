"""One queue, most urgent first. Each kind is one section, whose items can be acted on together."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from dashboard.attention.forms import SHOWN, SNOOZES, QueueForm, TriageForm
from dashboard.attention.text import TONES, Row, rows_of, with_subjects
from dashboard.common import formats
from dashboard.common.access import Permission, actor, allowed, requires, signed_in
from dashboard.common.form_errors import checked
from dashboard.common.htmx import is_htmx
from dashboard.common.masking import revealable
from dashboard.common.paging import paginate
from ingest.actions.attention import triage
from ingest.actions.attention.kinds import KINDS, Kind
from ingest.actions.notifications.sending import channels, send_test, unsent
from ingest.models.attention import Concern, Item, Items, LastCheck
from ingest.models.audit import AuditEntry
from ingest.models.workers import Worker

FIRST_FEW = 5
PAGE = 50


@dataclass(frozen=True)
class Section:
    concern: Concern
    kind: Kind
    tone: str
    count: int
    last_id: int
    rows: list[Row]


@requires(Permission.READ)
def queue(request: HttpRequest) -> HttpResponse:
    now, asked = timezone.now(), checked(QueueForm(request.GET))
    show, concern = asked["show"] or "waiting", asked["kind"]
    items = _shown(request, show, now)
    if request.method == "POST":
        _act(request, items, now)
        if not is_htmx(request):
            return redirect(request.get_full_path())

    context = {
        "show": show,
        "concern": concern,
        "snoozes": SNOOZES,
        "is_part": is_htmx(request),
        **_summary(request, now),
    }
    if concern:
        items = items.filter(kind=concern)
    if concern or show == "closed":
        sort = "-closed_at" if show == "closed" else "due_at"
        context["page"] = page = paginate(with_subjects(items), sort, request.GET.get("cursor"), PAGE)
        context["rows"] = rows_of(page.rows, now)
    if show != "closed":
        context["sections"] = _sections(items, context.get("rows"), now)
    return render(request, "attention/_queue.html" if is_htmx(request) else "attention/queue.html", context)


@requires(Permission.READ)
@revealable(Item)
def item(request: HttpRequest, pk: int) -> HttpResponse:
    last_check = LastCheck.objects.first()  # Read first, so that the item is no older than the check shown.
    now, found = timezone.now(), get_object_or_404(with_subjects(Item.objects.all()), pk=pk)
    if request.method == "POST":
        _act(request, Item.objects.filter(pk=pk), now)
        return redirect("attention-item", pk)
    entries = AuditEntry.objects.filter(subject_type="item", subject_id=str(pk))
    history = entries.exclude(action="item.reveal").order_by("-pk")[:PAGE]
    context = {"row": rows_of([found], now)[0], "history": history, "last_check": last_check, "snoozes": SNOOZES}
    return render(request, "attention/item.html", context)


@requires(Permission.MANAGE_ALL)
@require_POST
def try_channels(request: HttpRequest) -> HttpResponse:
    if failed := send_test(actor(request)):
        text = _("These channels of RECIBO_NOTIFY did not take the test: %(numbers)s. The log says why.")
        messages.error(request, text % {"numbers": ", ".join(map(str, failed))})
    else:
        messages.success(request, _("Every channel took the test."))
    return redirect("attention")


def _shown(request: HttpRequest, show: str, now: datetime) -> Items:
    return {
        "waiting": Item.objects.waiting(now),
        "mine": Item.objects.live().filter(taken_by=signed_in(request), dismissed_at=None),
        "snoozed": Item.objects.snoozed(now),
        "dismissed": Item.objects.live().exclude(dismissed_at=None),
        "closed": Item.objects.filter(closed_at__isnull=False),
    }[show]


def _sections(items: Items, page: list[Row] | None, now: datetime) -> list[Section]:
    sizes = {kind: (count, last) for kind, count, last in items.values_list("kind").annotate(Count("pk"), Max("pk"))}
    first = with_subjects(items).order_by("due_at", "pk")
    return [
        Section(kind, KINDS[kind], TONES[kind], *sizes[kind], page or rows_of(first.filter(kind=kind)[:FIRST_FEW], now))
        for kind in Concern
        if kind in sizes
    ]


def _summary(request: HttpRequest, now: datetime) -> dict[str, Any]:
    counted = ("waiting", "mine", "snoozed")  # The other tabs grow without limit.
    return {
        "tabs": [(name, label, name in counted and _shown(request, name, now).count()) for name, label in SHOWN],
        "has_worker": Worker.objects.alive(now).exists(),
        "last_check": LastCheck.objects.first(),
        "channels": len(channels()),
        "undelivered": unsent().filter(attempts__gt=0).exists(),
    }


def _act(request: HttpRequest, shown: Items, now: datetime) -> None:
    asked, who = checked(TriageForm(request.POST)), actor(request)
    if asked["item"]:
        items = Item.objects.filter(pk=asked["item"])
    else:  # Only those that were on the page: one that opened since has been seen by nobody.
        items = shown.filter(kind=asked["kind"], pk__lte=asked["last_id"])
    match asked["action"]:
        case "take":
            count = triage.take(who, items, asked["note"], asked["owner"])
            text = ngettext("You took %(count)s item.", "You took %(count)s items.", count)
        case "release":
            count = triage.release(who, items, asked["note"])
            text = ngettext("%(count)s item was released.", "%(count)s items were released.", count)
        case "snooze":
            count = triage.snooze(who, items, asked["hours"], now, asked["note"])
            text = ngettext("%(count)s item was snoozed.", "%(count)s items were snoozed.", count)
        case "dismiss":
            about_money = items.filter(kind__in=[name for name, kind in KINDS.items() if kind.about_money])
            if not allowed(request, Permission.RECORD) and about_money.exists():
                raise PermissionDenied
            count = triage.dismiss(who, items, now, asked["note"], asked["seen_at"])
            text = ngettext("%(count)s item was dismissed.", "%(count)s items were dismissed.", count)
        case "restore":
            count = triage.restore(who, items, asked["note"])
            text = ngettext("%(count)s item is back in the queue.", "%(count)s items are back in the queue.", count)
    messages.success(request, text % {"count": formats.number(count)})
