"""Writes plain inputs and selects in Python. Django takes two templates for each option, a fifth of a list's time."""

from html import escape
from typing import Any

from django.forms.renderers import TemplatesSetting

_INPUTS = {f"django/forms/widgets/{kind}.html" for kind in ("text", "hidden", "date", "number")}
_SELECT, _OPTION = "django/forms/widgets/select.html", "django/forms/widgets/select_option.html"


class Renderer(TemplatesSetting):
    def render(self, template_name: str, context: dict[str, Any], request: Any = None) -> str:
        widget = context.get("widget", {})
        if template_name in _INPUTS:
            attributes = {"type": widget["type"], "name": widget["name"], "value": widget["value"]}
            return f"<input{_attributes(attributes | widget['attrs'])}>"
        if template_name == _SELECT and not any(group for group, *_ in widget["optgroups"]):
            options = [option for _, some, _ in widget["optgroups"] for option in some]
            if all(option["template_name"] == _OPTION for option in options):
                attributes = {"name": widget["name"]} | widget["attrs"]
                return f"<select{_attributes(attributes)}>{''.join(map(_option, options))}</select>"
        return super().render(template_name, context, request)


def _option(option: dict[str, Any]) -> str:
    attributes = {"value": str(option["value"])} | option["attrs"]
    return f"<option{_attributes(attributes)}>{escape(str(option['label']))}</option>"


def _attributes(values: dict[str, Any]) -> str:
    shown = ((name, value) for name, value in values.items() if value is not None and value is not False)
    return "".join(f" {name}" if value is True else f' {name}="{escape(str(value))}"' for name, value in shown)
