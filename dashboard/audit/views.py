from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.audit.filters import AuditFilter
from dashboard.audit.tables import AuditTable, subject_link
from dashboard.audit.text import ACTIONS
from dashboard.common.access import Permission, actor, requires
from dashboard.common.download import File
from dashboard.common.exporting import exported
from dashboard.common.exports import sorted_as_page
from dashboard.common.lists import show_list
from dashboard.common.masking import masker_for
from dashboard.common.writers import Sheet
from ingest.actions import audit
from ingest.models.audit import AuditEntry, Via
from ingest.rules import content
from ingest.rules.masking import mask

COLUMNS = ["at", "actor", "via", "action", "subject_type", "subject_id", "subject", "reason", "details"]


@requires(Permission.AUDIT)
def entries(request: HttpRequest) -> HttpResponse:
    filters = AuditFilter(request.GET, AuditEntry.objects.defer("details"))
    return show_list(request, "audit/list.html", filters, AuditTable)


@requires(Permission.AUDIT)
def entry(request: HttpRequest, pk: int) -> HttpResponse:
    entry = get_object_or_404(AuditEntry, pk=pk)
    action = ACTIONS.get(entry.action, entry.action)
    context = {"entry": entry, "action": action, "masker": masker_for(request, entry)}
    context |= {"subject": subject_link(entry, request), "details": mask(entry.details)}
    return render(request, "audit/detail.html", context)


@requires(Permission.EXPORT)
@exported
def export(request: HttpRequest) -> File:
    found = AuditFilter(request.GET, AuditEntry.objects.order_by("-at", "-id")).checked()
    found = sorted_as_page(request, found, AuditTable).values_list(*COLUMNS)
    zone = timezone.get_current_timezone()
    rows = ((at.astimezone(zone), *rest, content.dump(mask(details))) for at, *rest, details in found.iterator())
    words = {"action": ACTIONS, "via": dict(Via.choices)}
    sheet = Sheet(_("Audit"), COLUMNS, rows, {"actor", "action", "subject_id"}, words)
    record = partial(audit.record, actor(request), "audit.export", filters=mask(request.GET.dict()))
    return File("audit", [sheet], record, found)
