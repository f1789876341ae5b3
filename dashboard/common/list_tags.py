"""Tags for the links of a list, which keep the rest of its query string."""

from datetime import datetime

from django import template
from django.forms import BoundField
from django.template.defaulttags import querystring
from django.utils.text import Truncator
from django_tables2 import Table

from dashboard.common import formats
from ingest.rules.masking import mask_text

register = template.Library()


@register.simple_tag(takes_context=True)
def without(context: template.RequestContext, name: str) -> str:
    return querystring(context, None, **{name: None, "cursor": None})


@register.filter
def chosen(field: BoundField) -> str:
    value = field.form.cleaned_data.get(field.name)
    if isinstance(value, datetime):
        return formats.when(value)
    labels = dict(getattr(field.field, "choices", ()))
    return Truncator(labels.get(field.value()) or mask_text(str(field.value()))).chars(80)


@register.simple_tag(takes_context=True)
def bind(context: template.Context, table: Table) -> str:
    """Gives a TemplateColumn the page's context, as `render_table` would."""
    table.context = context
    return ""
