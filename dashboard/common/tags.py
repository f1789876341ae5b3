"""Filters and tags that every template has, without loading them."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from functools import cache
from html import escape
from typing import Any

from django import template
from django.template.loader_tags import BLOCK_CONTEXT_KEY
from django.templatetags.static import static
from django.utils.html import format_html, json_script
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from dashboard.common import badges, formats, stale
from dashboard.common.submissions import take_draft
from ingest.rules import content
from ingest.rules.masking import mask_text

register = template.Library()
register.simple_tag(badges.badge)
register.filter(badges.word)
register.filter("tone", badges.tone_of)


def _value(value: Any) -> Any:
    """A template gives an empty string for a lookup through None."""
    return None if value == "" else value


for _format in (formats.number, formats.percent, formats.day, formats.duration):
    register.filter(_format.__name__, lambda value, show=_format: show(_value(value)))


@register.filter
def money(amount: Decimal | None, currency: str | None) -> str:
    return formats.money(_value(amount), currency)


@register.filter
def when(moment: datetime | None) -> str:
    return time(moment, formats.when(moment), formats.ago(moment)) if moment else formats.UNKNOWN


@register.filter
def ago(moment: datetime | None) -> str:
    return time(moment, formats.ago(moment), formats.when(moment)) if moment else formats.UNKNOWN


def time(moment: datetime, text: str, title: str) -> str:
    return mark_safe(f'<time datetime="{moment.isoformat()}" title="{escape(title)}">{escape(text)}</time>')


@register.filter
def masked(text: object) -> str:
    return "" if text is None else mask_text(str(text))


@register.simple_tag
def seen(*shown: object) -> str:
    """Names what a form's button acts on, for `stale.require_seen`."""
    return format_html('<input type="hidden" name="seen" value="{}">', stale.version(*shown))


@register.simple_tag(takes_context=True)
def draft(context: template.RequestContext) -> str:
    kept = take_draft(context.request)
    return json_script(kept, "refused-form") if kept else ""


@register.simple_tag
@cache
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.simple_tag
def copyable(value: object, url: str = "") -> str:
    if value in (None, ""):
        return formats.UNKNOWN
    text, label = escape(str(value)), escape(_("Copy %(value)s") % {"value": value})
    shown = f'<a href="{escape(url)}">{text}</a>' if url else f"<span>{text}</span>"
    button = f'<button type="button" data-copy="{text}" aria-label="{label}">{icon("copy")}</button>'
    return mark_safe(f'<span class="copyable">{shown}{button}</span>')


@register.simple_tag(name="json")
def json_block(value: Any, id: str = "") -> str:
    attribute = format_html(' id="{}"', id) if id else ""
    return format_html('<pre class="code" tabindex="0"{}>{}</pre>', attribute, mark_safe("".join(_json(value, "\n"))))


def _json(value: Any, newline: str) -> Iterator[str]:
    if not isinstance(value, dict | list) or not value:
        yield _token("string" if isinstance(value, str) else "literal", value)
        return
    is_object = isinstance(value, dict)
    yield "{" if is_object else "["
    for position, item in enumerate(value):
        yield ("," if position else "") + newline + "  "
        if is_object:
            yield _token("key", item) + ": "
        yield from _json(value[item] if is_object else item, newline + "  ")
    yield newline + ("}" if is_object else "]")


def _token(kind: str, value: Any) -> str:
    return f'<span class="json-{kind}">{escape(content.dump(value))}</span>'


@register.simple_tag(takes_context=True)
def repeat(context: template.Context, name: str) -> str:
    """Renders a template block a second time, such as the title as the heading."""
    return context.render_context[BLOCK_CONTEXT_KEY].get_block(name).render(context)
