from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.common.access import Permission, actor, requires
from dashboard.common.filters import FilterSet
from dashboard.common.form_errors import errors_shown_on
from dashboard.common.lists import show_list
from dashboard.common.submissions import done
from dashboard.destinations.forms import ChangeDestinationForm, DestinationForm, NewDestinationForm
from dashboard.destinations.tables import DestinationTable
from ingest.actions.forwarding import destinations as actions
from ingest.actions.forwarding.health import health_of, with_counts
from ingest.models.destinations import Destination
from ingest.providers import PROVIDERS
from ingest.rules.changes import ChangeType

DESTINATIONS = Destination.objects.select_related("handler")


@requires(Permission.READ)
def destinations(request: HttpRequest) -> HttpResponse:
    filters = FilterSet(request.GET, with_counts(DESTINATIONS))
    return show_list(request, "destinations/list.html", filters, DestinationTable)


@requires(Permission.READ)
def destination(request: HttpRequest, pk: int) -> HttpResponse:
    return _show(request, pk)


@requires(Permission.MANAGE_ALL)
def add(request: HttpRequest) -> HttpResponse:
    form = NewDestinationForm(request.POST or None)
    if form.is_valid():
        with errors_shown_on(form):
            added = actions.add_destination(actor(request), **form.cleaned_data)
            done(request, reverse("destination", args=[added.pk]))
            return _show(request, added.pk, secret=added.secret)
    return _show_form(request, form)


@requires(Permission.MANAGE_ALL)
def change(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(DESTINATIONS, pk=pk)
    form = ChangeDestinationForm(request.POST or None, found)
    if form.is_valid():
        with errors_shown_on(form):
            actions.change_destination(actor(request), found, **form.cleaned_data)
            messages.success(request, _("The destination is saved."))
            return redirect("destination", pk)
    return _show_form(request, form, destination=found)


@requires(Permission.OPERATE_ALL)
@require_POST
def send_test(request: HttpRequest, pk: int) -> HttpResponse:
    result = actions.send_test(actor(request), get_object_or_404(DESTINATIONS, pk=pk), timezone.now())
    return render(request, "destinations/_test.html", {"result": result})


@requires(Permission.MANAGE_ALL)
@require_POST
def replace_secret(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(DESTINATIONS, pk=pk)
    secret = actions.replace_secret(actor(request), found, timezone.now(), request.POST.get("seen"))
    return render(request, "destinations/_secret.html", {"secret": secret, "replaced": True})


@requires(Permission.MANAGE_ALL)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    if found := DESTINATIONS.filter(pk=pk).first():  # A second click finds it gone.
        actions.remove_destination(actor(request), found, timezone.now())
        messages.success(request, _("The destination %(name)s is removed.") % {"name": found})
    return redirect("destinations")


def _show_form(request: HttpRequest, form: DestinationForm, **more: Any) -> HttpResponse:
    context = {"form": form, "change_types": list(ChangeType), "providers": PROVIDERS.values()}
    return render(request, "destinations/form.html", context | more)


def _show(request: HttpRequest, pk: int, **more: Any) -> HttpResponse:
    found = get_object_or_404(with_counts(DESTINATIONS), pk=pk)
    context = {"destination": found, "handler": found.handler, "health": health_of(found, timezone.now())}
    return render(request, "destinations/detail.html", context | more)
