from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.utils.translation import gettext_lazy as _

from dashboard.accounts.forms.scope import ScopeForm
from dashboard.common.stale import EditForm
from ingest.actions.tokens import LONGEST_NAME, MOST_DAYS
from ingest.models.people import Role, User, within_scope
from ingest.scope import current


def password_field(**options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": True})
    return forms.CharField(widget=widget, strip=False, validators=[validate_password], **options)


class AccessForm(ScopeForm):
    field_order = ["name", "role", "scope"]
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices)
    email = forms.EmailField(
        label=_("E-mail address"), required=False, help_text=_("Needed only to sign in through OpenID Connect.")
    )


class NewUserForm(AccessForm):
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
    is_active = forms.BooleanField(
        label=_("May sign in"), required=False, help_text=_("Switching a user off also revokes their tokens.")
    )


class PasswordForm(forms.Form):
    password = password_field(label=_("New password"), help_text=_("At least 10 characters. It ends their sessions."))


class TokenForm(ScopeForm):
    field_order = ["name", "role", "scope"]
    name = forms.CharField(label=_("Name"), max_length=LONGEST_NAME, help_text=_("The program that will use it."))
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices)
    owner = forms.ModelChoiceField(
        User.objects.none(),
        label=_("Owner"),
        required=False,
        empty_label=None,
        help_text=_("The token never does more than its owner may, and is revoked when they are switched off."),
    )
    days = forms.IntegerField(
        label=_("Days until it expires"),
        required=False,
        min_value=1,
        max_value=MOST_DAYS,
        help_text=_("Leave it empty for a token that never expires."),
    )

    def __init__(self, data: Any, maker: User) -> None:
        super().__init__(data, current(), {"owner": maker})
        owner: Any = self.fields["owner"]
        owner.queryset = User.objects.filter(within_scope(), is_active=True).order_by("username")
