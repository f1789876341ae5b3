"""Only the parts of allauth that we use have a route."""

from allauth.account import views as account_views
from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes import views as recovery_codes
from allauth.mfa.totp import views as totp
from allauth.socialaccount.providers.openid_connect import views as oidc
from csp.decorators import csp_update
from django.conf import settings
from django.urls import include, path

from dashboard.accounts.views import tokens, users
from dashboard.accounts.views.account import account
from dashboard.common.access import Permission, requires

own = requires(Permission.READ)
# The policy follows a form through its redirects, and an identity provider may pass it on to other hosts.
leaves = csp_update({"form-action": settings.OIDC_FORM_TARGETS})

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
urlpatterns = [
    path("accounts/", include(signing_in + signed_in_only)),
    path("tokens/", tokens.tokens, name="tokens"),
    path("tokens/new/", tokens.add, name="token-add"),
    path("tokens/<int:pk>/revoke/", tokens.revoke, name="token-revoke"),
    path("users/", users.users, name="users"),
    path("users/new/", users.add, name="user-add"),
    path("users/<int:pk>/", users.user, name="user"),
    path("users/<int:pk>/password/", users.reset_password, name="user-password"),
    path("users/<int:pk>/second-factor/", users.reset_second_factor, name="user-second-factor"),
]
