"""django-allauth, fitted to a closed staff: no sign-up, no e-mail, and every change audited."""

from datetime import timedelta
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter, get_adapter
from allauth.account.forms import LoginForm
from allauth.core import context
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.base.forms import AuthenticateForm, BaseAuthenticateForm, ReauthenticateForm
from allauth.mfa.models import Authenticator
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from dashboard.common import second_factor
from dashboard.common.access import actor
from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.models import encryption
from ingest.models.audit import Via
from ingest.models.people import User

# What allauth would tell the user by e-mail, and the name that it has in the audit record.
CHANGES = {
    "account/email/password_changed": "user.change_password",
    "mfa/email/totp_activated": "user.add_second_factor",
    "mfa/email/totp_deactivated": "user.remove_second_factor",
    "mfa/email/recovery_codes_generated": "user.new_recovery_codes",
}


def limit_session(request: HttpRequest) -> None:
    """A fixed end: Django would otherwise start the count again whenever the session is written."""
    request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))


class SignInForm(LoginForm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["login"].widget.attrs.update(autofocus=True, autocapitalize="none", placeholder="")
        self.fields["password"].widget.attrs.update(placeholder="")

    def login(self, request: HttpRequest, redirect_url: str | None = None) -> HttpResponse:
        response = super().login(request, redirect_url)
        limit_session(request)  # allauth has just replaced the limit.
        return response


class Accounts(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def login(self, request: HttpRequest, user: User) -> None:
        super().login(request, user)
        limit_session(request)
        request.session[second_factor.THROUGH_OIDC] = "provider_id" in getattr(request.resolver_match, "kwargs", {})
        request.session.clear_expired()
        audit.record(actor(request), "user.sign_in", user, address=self.get_client_ip(request))

    def is_reauthentication_required(self, **options: Any) -> bool:
        """Someone with no password has nothing to confirm with, and so could never set up a required app."""
        user = self.request.user
        if not user.has_usable_password() and second_factor.is_missing(self.request, user):
            return False
        return super().is_reauthentication_required(**options)

    def authentication_failed(self, request: HttpRequest, **credentials: str) -> None:
        # An unknown username is not recorded, since it may be a password typed in the wrong box.
        if user := User.objects.filter(username__iexact=credentials.get("username", "")).first():
            stranger = Actor(user.username, Via.BROWSER)
            audit.record(stranger, "user.sign_in_failed", user, address=self.get_client_ip(request))

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        return turn_away(request, _("This account is switched off. Ask an admin."))

    def add_message(
        self, request: HttpRequest, level: int, message_template: Any = None, *args: Any, **rest: Any
    ) -> None:
        if message_template != "account/messages/logged_in.txt":
            super().add_message(request, level, message_template, *args, **rest)

    def send_notification_mail(self, template_prefix: str, user: User, *args: Any, **rest: Any) -> None:
        self.request.session.pop("mfa.totp.secret", None)  # Kept there in the clear while it was being set up.
        audit.record(actor(self.request), CHANGES[template_prefix], user)


class AuditedCode(BaseAuthenticateForm):
    def clean_code(self) -> str:
        try:
            return super().clean_code()
        except ValidationError as error:
            if error.code == "incorrect_code":
                stranger, address = Actor(self.user.username, Via.BROWSER), get_adapter().get_client_ip(context.request)
                audit.record(stranger, "user.code_failed", self.user, address=address)
            raise


class CodeForm(AuditedCode, AuthenticateForm):
    pass


class ConfirmingCodeForm(AuditedCode, ReauthenticateForm):
    pass


class SecondFactors(DefaultMFAAdapter):
    def can_delete_authenticator(self, authenticator: Authenticator) -> bool:
        return not second_factor.is_required(self.request, authenticator.user)

    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)


class OpenIdConnect(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Sign in the user who has the verified e-mail address. No social account is stored, so none goes stale."""
        address = next((found.email for found in sociallogin.email_addresses if found.verified), None)
        if not address:
            refusal = _("Your identity provider did not give a verified e-mail address.")
        elif not (user := User.objects.annotate(address=Lower("email")).filter(address=address.lower()).first()):
            refusal = _("No user here has your e-mail address. Ask an admin to add you.")
        else:
            sociallogin.user = user
            sociallogin.state["process"] = "login"
            return
        raise ImmediateHttpResponse(turn_away(request, refusal))

    def on_authentication_error(self, request: HttpRequest, *args: Any, **rest: Any) -> None:
        raise ImmediateHttpResponse(turn_away(request, _("Signing in through your identity provider did not work.")))


def turn_away(request: HttpRequest, reason: str) -> HttpResponse:
    messages.error(request, reason)
    return redirect("account_login")
