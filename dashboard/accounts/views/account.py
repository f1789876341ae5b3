"""A user's own preferences."""

from allauth.mfa.utils import is_mfa_enabled
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.accounts.forms.account import PreferencesForm
from dashboard.common import second_factor
from dashboard.common.access import Permission, requires, signed_in
from ingest.actions.scopes import names_of


@requires(Permission.READ)
def account(request: HttpRequest) -> HttpResponse:
    form = PreferencesForm(request.POST or None, instance=signed_in(request))
    if form.is_valid():
        form.save(commit=False).save(update_fields=form.Meta.fields)
        return redirect("account")
    context = {
        "form": form,
        "sources": names_of(signed_in(request).scope),
        "needs_second_factor": second_factor.is_required(request, signed_in(request)),
        "has_second_factor": is_mfa_enabled(request.user),
    }
    return render(request, "account/detail.html", context)
