"""The table and the columns that every list is made of."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from html import escape
from typing import Any

import django_tables2 as tables
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from dashboard.common import badges, formats
from dashboard.common import tags as ui
from dashboard.common.cells import address, cells

NUMERIC = {"th": {"class": "num"}, "td": {"class": "num"}}


class Table(tables.Table):
    """Shows rows that are already sorted and paged."""

    row_url = ""
    default_sort = "-id"
    minor: tuple[str, ...] = ()  # The columns that a phone leaves out.

    def __init__(self, rows: Iterable[Any], sort: str = "", **options: Any) -> None:
        super().__init__(rows, orderable=False, order_by=(), default=formats.UNKNOWN, **options)
        self.template_name = "common/lists/_table.html"
        self.sort = sort
        for column in self.columns:
            if column.name in self.minor:
                attrs = column.column.attrs
                column.column.attrs = attrs | {"td": {"class": f"minor {attrs.get('td', {}).get('class', '')}"}}

    def body(self) -> str:
        """The rows. Through a template and django-tables2's own rows, they would be most of a page's time."""
        records = list(self.data)
        columns = [cells(self, column, records) for column in self.columns]
        links = [f' data-href="{address(self.row_url, record.pk)}"' if self.row_url else "" for record in records]
        return mark_safe(
            "".join(f"<tr{link}>{''.join(row)}</tr>\n" for link, *row in zip(links, *columns, strict=True))
        )

    @classmethod
    def sort_by(cls, wanted: str) -> str:
        column = cls.base_columns.get(wanted.removeprefix("-"))
        return wanted if column and column.orderable else cls.default_sort


class IdColumn(tables.Column):
    def __init__(self, verbose_name: Any = None, url: str = "", **options: Any) -> None:
        super().__init__(verbose_name, **options)
        self.url = url

    def render(self, value: int, table: Table) -> str:
        return ui.copyable(value, address(self.url or table.row_url, value))


class CopyColumn(tables.Column):
    def render(self, value: str) -> str:
        return ui.copyable(ui.masked(value))


class TextColumn(tables.Column):
    """Outside text: masked, and cut to one line."""

    def render(self, value: object) -> str:
        text = escape(ui.masked(value)[:300])
        return mark_safe(f'<span class="clip" title="{text}">{text}</span>')


class TimeColumn(tables.Column):
    @cached_property
    def clock(self) -> formats.Clock:
        return formats.Clock()

    @property
    def header(self) -> str:
        return format_html('{} <span class="zone">{}</span>', self.verbose_name, formats.zone(timezone.now()))

    def render(self, value: datetime) -> str:
        return ui.time(value, self.clock.briefly(value), self.clock.when(value))


class NumberColumn(tables.Column):
    attrs = NUMERIC

    def render(self, value: int) -> str:
        return formats.number(value)


class MoneyColumn(tables.Column):
    attrs = NUMERIC

    def __init__(self, verbose_name: Any = None, currency: str = "currency", **options: Any) -> None:
        super().__init__(verbose_name, **options)
        self.currency = tables.A(currency)

    def render(self, value: Decimal, record: Any) -> str:
        return formats.money(value, self.currency.resolve(record))


class BadgeColumn(tables.Column):
    """One code, or a list of them."""

    def render(self, record: Any, bound_column: Any) -> str:
        # Asking the record again, because django-tables2 hands over the label of a field that has choices.
        value = tables.A(bound_column.accessor).resolve(record)
        codes = [value] if isinstance(value, str) else value
        return mark_safe(" ".join(map(badges.badge, codes)))


class TickColumn(tables.Column):
    """A checkbox on each row, sent with the form whose id is `form`."""

    attrs = {"th": {"class": "tick"}, "td": {"class": "tick"}}

    def __init__(self, name: str, form: str, accessor: str = "pk") -> None:
        super().__init__(accessor=accessor)
        self.input_name, self.form = name, form

    @property
    def header(self) -> str:
        return format_html('<input type="checkbox" data-tick-all aria-label="{}">', _("Select every row on this page"))

    def render(self, value: object) -> str:
        return format_html(
            '<input type="checkbox" name="{}" value="{}" form="{}" aria-label="{}">',
            self.input_name,
            value,
            self.form,
            _("Select %(row)s") % {"row": value},
        )
