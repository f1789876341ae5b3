from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.form_errors import errors_shown_on
from dashboard.common.stale import require_seen
from dashboard.sources.forms.sources import SettingsForm, SourceForm
from ingest.actions import archiving, quarantine, sources
from ingest.actions.source_options import set_options
from ingest.models.sources import Secret, Source


@requires(Permission.MANAGE_ALL)
def add_source(request: HttpRequest) -> HttpResponse:
    form = SourceForm(request.POST or None)
    if form.is_valid():
        name, provider, secret = (form.cleaned_data[field] for field in ("name", "provider", "secret"))
        with errors_shown_on(form):
            source = sources.add_source(actor(request), name, provider, secret or None)
            _warn_about(request, source, secret)
            return redirect("source", source.pk)
    return render(request, "sources/add.html", {"form": form})


@requires(Permission.MANAGE)
def configure(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    form = SettingsForm(source, request.POST or None)
    if form.is_valid():
        with errors_shown_on(form), transaction.atomic():
            settings, options = form.settings_and_options()
            set_options(actor(request), source, options)
            sources.configure(actor(request), source, **settings)
            messages.success(request, _("The settings are saved."))
            return redirect("source", pk)
    return render(request, "sources/settings.html", {"source": source, "form": form})


@requires(Permission.MANAGE)
@require_POST
def confirm_unit(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    require_seen(request, source.scale, source.field_paths)
    sources.confirm_unit(actor(request), source, timezone.now())
    messages.success(request, _("The unit of amounts is confirmed."))
    return redirect("source", pk)


@requires(Permission.MANAGE)
@require_POST
def add_secret(request: HttpRequest, pk: int) -> HttpResponse:
    source, value = get_object_or_404(Source, pk=pk), request.POST.get("secret", "")
    sources.add_secret(actor(request), source, value)
    if quarantine.held(source).exists():
        messages.success(request, _("The secret is active. Check the quarantine again to recover what was refused."))
    else:
        messages.success(request, _("The secret is active."))
    _warn_about(request, source, value)
    return redirect("source", pk)


@requires(Permission.MANAGE)
@require_POST
def retire_secret(request: HttpRequest, pk: int, secret: int) -> HttpResponse:
    found, now = get_object_or_404(Secret, source=pk, pk=secret), timezone.now()
    if any(use.in_use for use in sources.secrets_of(found.source, now) if use.secret == found):
        require_seen(request, True)  # The page must have shown it as in use.
    sources.retire_secret(actor(request), found, now)
    messages.success(request, _("The secret is retired."))
    return redirect("source", pk)


@requires(Permission.MANAGE)
@require_POST
def archive(request: HttpRequest, pk: int) -> HttpResponse:
    archiving.archive(actor(request), get_object_or_404(Source, pk=pk), timezone.now())
    return redirect("source", pk)


@requires(Permission.MANAGE)
@require_POST
def unarchive(request: HttpRequest, pk: int) -> HttpResponse:
    archiving.unarchive(actor(request), get_object_or_404(Source, pk=pk))
    return redirect("source", pk)


@requires(Permission.MANAGE_ALL)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    archiving.remove(actor(request), source)
    messages.success(request, _("The source %(name)s is removed.") % {"name": source})
    return redirect("sources")


def _warn_about(request: HttpRequest, source: Source, secret: str) -> None:
    for doubt in sources.doubts(source, secret) if secret else ():
        messages.warning(request, doubt)
