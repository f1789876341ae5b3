"""Signing in, and one's own account. Only the parts of allauth that we use have a route."""

from allauth.account import views as account_views
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as recovery_codes
from allauth.mfa.totp import views as totp
from allauth.mfa.utils import is_mfa_enabled
from allauth.socialaccount.providers.openid_connect import views as oidc
from csp.decorators import csp_update
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import include, path

from dashboard.access import Permission, requires, signed_in
from dashboard.forms.account import PreferencesForm

own = requires(Permission.READ)
# The policy follows a form through its redirects, and an identity provider may pass it on to other hosts.
leaves = csp_update({"form-action": settings.OIDC_FORM_TARGETS})


@own
def account(request: HttpRequest) -> HttpResponse:
    form = PreferencesForm(request.POST or None, instance=signed_in(request))
    if form.is_valid():
        form.save(commit=False).save(update_fields=form.Meta.fields)
        return redirect("account")
    return render(request, "account/detail.html", {"form": form, "has_second_factor": is_mfa_enabled(request.user)})


signing_in = [
    path("login/", leaves(account_views.login), name="account_login"),
    path("logout/", account_views.logout, name="account_logout"),
    path("code/", mfa.authenticate, name="mfa_authenticate"),
    path("<slug:provider_id>/login/", leaves(oidc.login), name="openid_connect_login"),
    path("<slug:provider_id>/callback/", oidc.callback, name="openid_connect_callback"),
]
signed_in_only = [
    *(path("", account, name=name) for name in ("account", "mfa_index", "account_set_password")),
    path("password/", own(account_views.password_change), name="account_change_password"),
    path("confirm/", own(account_views.reauthenticate), name="account_reauthenticate"),
    path("confirm/code/", own(mfa.reauthenticate), name="mfa_reauthenticate"),
    path("authenticator/on/", own(totp.activate_totp), name="mfa_activate_totp"),
    path("authenticator/off/", own(totp.deactivate_totp), name="mfa_deactivate_totp"),
    path("recovery-codes/", own(recovery_codes.view_recovery_codes), name="mfa_view_recovery_codes"),
    path("recovery-codes/new/", own(recovery_codes.generate_recovery_codes), name="mfa_generate_recovery_codes"),
]
urlpatterns = [path("accounts/", include(signing_in + signed_in_only))]
