import re
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from dashboard.common import formats
from ingest.models.sources import Source
from ingest.rules import money, search_input

MOST_PATHS = 24
EXAMPLE = 300_000


class PathsField(forms.CharField):
    def clean(self, value: Any) -> list[str]:
        paths = [search_input.tidy(path).removeprefix("$.") for path in re.split(r"[\s,;]+", super().clean(value))]
        paths = list(dict.fromkeys(filter(None, paths)))
        if len(paths) > MOST_PATHS:
            raise forms.ValidationError(_("Give at most %(count)d paths.") % {"count": MOST_PATHS})
        for path in paths:
            if not re.fullmatch(r"[^.\[\]*]+(\.[^.\[\]*]+)*", path):
                message = _("“%(path)s” is not a path. Write keys with dots between them, such as data.amount.")
                raise forms.ValidationError(message % {"path": path})
        return paths


class OverridesForm(forms.Form):
    """A source's unit, and a field for each of its provider's. An empty one is read as the provider documents it."""

    scale = forms.TypedChoiceField(label=gettext_lazy("Unit of amounts"), coerce=int)

    def __init__(self, source: Source, data: Any = None) -> None:
        initial = {name: ", ".join(paths) for name, paths in source.field_paths.items()}
        super().__init__(data, initial=initial | {"scale": source.dialect.scale})
        self.rules = source.rules
        self.fields["scale"].choices = [(scale, self._unit(scale)) for scale in range(money.FINEST_SCALE + 1)]  # type: ignore[attr-defined]
        for name, usual in self.rules.paths.items():
            shown = ", ".join(usual)
            widget = forms.TextInput(
                {"placeholder": shown, "title": shown, "list": "keys", "autocomplete": "off", "spellcheck": "false"}
            )
            self.fields[name] = PathsField(label=name, required=False, max_length=1000, widget=widget)

    def _unit(self, scale: int) -> str:
        text = _("%(raw)d is %(amount)s (as documented)") if scale == self.rules.scale else _("%(raw)d is %(amount)s")
        return text % {"raw": EXAMPLE, "amount": formats.money(money.major(EXAMPLE, scale), self.rules.currency)}

    def path_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.rules.paths]

    def overrides(self) -> tuple[dict[str, list[str]], int | None]:
        given = self.cleaned_data
        paths = {name: given[name] for name, usual in self.rules.paths.items() if given[name] not in ([], list(usual))}
        return paths, None if given["scale"] == self.rules.scale else given["scale"]
