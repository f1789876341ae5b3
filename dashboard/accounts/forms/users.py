from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.utils.translation import gettext_lazy as _

from dashboard.common.stale import EditForm
from ingest.models.people import Role, User


def password_field(**options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": True})
    return forms.CharField(widget=widget, strip=False, validators=[validate_password], **options)


class AccessForm(forms.Form):
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices)
    email = forms.EmailField(
        label=_("E-mail address"), required=False, help_text=_("Needed only to sign in through OpenID Connect.")
    )


class NewUserForm(AccessForm):
    field_order = ["name"]
    name = forms.CharField(label=_("Username"), max_length=150, validators=[User.username_validator])
    password = password_field(
        label=_("Password"),
        required=False,
        empty_value=None,
        help_text=_("At least 10 characters. Leave it empty for someone who signs in through OpenID Connect."),
    )

    def clean(self) -> None:
        if not (self.errors or self.cleaned_data["email"] or self.cleaned_data["password"]):
            self.add_error("password", _("Give a password or an e-mail address, or this user cannot sign in."))


class UserForm(AccessForm, EditForm):
    is_active = forms.BooleanField(label=_("May sign in"), required=False)


class PasswordForm(forms.Form):
    password = password_field(label=_("New password"), help_text=_("At least 10 characters. It ends their sessions."))


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("The program that will use it."))
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices)
