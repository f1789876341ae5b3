from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from ingest.actions.scopes import names_of, scope_named
from ingest.models.sources import Source
from ingest.scope import Scope, current

ALL = "*"


def _choices() -> list[tuple[str, Any]]:
    names = [(name, name) for name in Source.objects.order_by("name").values_list("name", flat=True)]
    return [(ALL, _("All, also those added later")), *names] if current() is None else names


class ScopeForm(forms.Form):
    """Gives `scope`, out of the sources of whoever fills it in."""

    scope = forms.MultipleChoiceField(
        label=_("Sources"),
        choices=_choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text=_("Nothing of any other source is shown: no payment, total or alert."),
    )

    def __init__(self, data: Any, scope: Scope, initial: dict[str, Any] | None = None) -> None:
        self.scope_before = scope
        ticked = [ALL] if scope is None else names_of(scope)
        super().__init__(data, initial={**(initial or {}), "scope": ticked})

    def clean_scope(self) -> Scope:
        names = self.cleaned_data["scope"]
        if not names and self.scope_before and self.initial["scope"]:
            raise forms.ValidationError(_("Choose at least one source."))
        if ALL in names and len(names) > 1:
            raise forms.ValidationError(_("Tick either All or some of the sources."))
        if not names:
            return self.scope_before
        return None if ALL in names else scope_named(names)
