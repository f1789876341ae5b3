from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import errors_shown_on
from dashboard.common.stale import require_seen
from dashboard.lookups.forms import AccessForm
from ingest.actions.errors import ActionError
from ingest.actions.lookups import access
from ingest.models.lookups import ApiAccess
from ingest.models.sources import Source


@requires(Permission.MANAGE)
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    api, stored = access.api_of(source), ApiAccess.objects.filter(source=source).first()
    form = AccessForm(request.POST or None, api, stored.url if stored else "")
    if form.is_valid():
        with errors_shown_on(form):
            access.set_access(actor(request), source, form.cleaned_data.pop("url"), form.cleaned_data, timezone.now())
            messages.success(request, _("The credentials are saved."))
            return _tested(request, source)
    context = {"source": source, "form": form, "access": stored, "has_choice": len(api.credentials) > 1}
    return render(request, "lookups/access.html", context)


@requires(Permission.OPERATE)
@require_POST
def test(request: HttpRequest, pk: int) -> HttpResponse:
    return _tested(request, get_object_or_404(Source, pk=pk))


@requires(Permission.MANAGE)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    for set_at in ApiAccess.objects.filter(source=source).values_list("set_at", flat=True):
        require_seen(request, set_at)
    access.remove_access(actor(request), source, timezone.now())
    messages.success(request, _("The credentials are removed."))
    return redirect("source", pk)


def _tested(request: HttpRequest, source: Source) -> HttpResponse:
    try:
        access.try_access(actor(request), source, timezone.now())
        messages.success(request, _("The test passed: the provider's lists can be read."))
    except ActionError as failure:
        messages.warning(request, " ".join([_("The test failed."), str(failure)]))
    return redirect("source", source.pk)
