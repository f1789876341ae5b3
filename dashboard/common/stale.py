"""Refuses a form whose page showed something that has changed since."""

import json
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from ingest.actions.errors import ActionError


def version(*shown: object) -> str:
    return salted_hmac(__name__, ascii([str(value) for value in shown]), algorithm="sha256").hexdigest()[:16]


def require_seen(request: HttpRequest, *shown: object) -> None:
    """Checks a form's `{% seen ... %}` against the same values as they are now."""
    if request.POST.get("seen") not in (None, version(*shown)):
        raise ActionError(_("This changed after you opened the page, so nothing was done. Check it and try again."))


class EditForm(forms.Form):
    """Edits the stored values in `initial`, and never undoes a change that its user has not seen.

    If one has changed, the form comes back with an error, holding both that change and what was typed.
    """

    seen = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any = None, *args: Any, **options: Any) -> None:
        super().__init__(None if data is None else data.copy(), *args, **options)

    def get_initial_for_field(self, field: forms.Field, name: str) -> Any:
        return json.dumps(self._stored()) if name == "seen" else super().get_initial_for_field(field, name)

    def _stored(self) -> dict[str, Any]:
        return {
            name: json.loads(json.dumps(field.prepare_value(self.initial[name]), default=str))
            for name, field in self.fields.items()
            if name in self.initial
        }

    def full_clean(self) -> None:
        stored = self._stored()
        moved = self._merge(stored) if self.is_bound else []
        super().full_clean()
        if self.is_bound:
            self.cleaned_data.pop("seen", None)
        if moved:
            text = _("Nothing was saved: someone changed this after you opened the page. Check it and save again.")
            self.add_error(None, text)
        for name in moved:
            choices = dict(getattr(self.fields[name], "choices", ()))
            self.add_error(name, _("It is now: %(value)s") % {"value": _in_words(stored[name], choices)})

    def _merge(self, stored: dict[str, Any]) -> list[str]:
        """The fields that changed unseen. Those that the user left alone take the stored value."""
        data: Any = self.data
        try:
            seen = dict(json.loads(data.get("seen", "")))
        except (ValueError, TypeError, RecursionError):
            seen = {}
        moved = [name for name in stored if seen.get(name, stored[name]) != stored[name]]
        moved = [name for name in moved if _typed(self[name].data) != _typed(stored[name])]
        for name in moved:
            if _typed(self[name].data) == _typed(seen[name]):
                values = stored[name] if isinstance(stored[name], list) else [stored[name]]
                data.setlist(name, ["" if value is None else str(value) for value in values])
        data["seen"] = json.dumps(stored)
        return moved


def _typed(value: Any) -> list[str]:
    """A value as a browser would send it back."""
    return sorted(map(str, value)) if isinstance(value, list) else str("" if value is None else value).split()


def _in_words(value: Any, choices: dict[Any, Any]) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    values = value if isinstance(value, list) else [value]
    return ", ".join(str(choices.get(one, one)) for one in values if one not in (None, "")) or "—"
