"""Values as plain text, in the reader's language and time zone."""

import re
from datetime import date, datetime, timedelta
from decimal import Decimal, localcontext
from functools import cache, lru_cache

from babel import Locale, dates, numbers, units
from django.conf import settings
from django.utils import timezone, translation

UNKNOWN = "—"
SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def locale() -> Locale:
    return _locale(translation.get_language() or settings.LANGUAGE_CODE)


@cache
def _locale(language: str) -> Locale:
    return Locale.parse(translation.to_locale(language))


def money(amount: Decimal | int | None, currency: str | None) -> str:
    """Never rounded: a fraction of a cent shows as further digits."""
    if amount is None:
        return UNKNOWN
    with localcontext(prec=60):
        if not currency:
            return number(amount)
        text = numbers.format_currency(
            amount, currency, locale=locale(), currency_digits=False, decimal_quantization=False
        )
    return re.sub(r"(?<=[A-Z])(?=\d)", "\N{NO-BREAK SPACE}", text)  # Babel writes COP1,600.00.


def number(value: Decimal | float | None) -> str:
    if value is None:
        return UNKNOWN
    return numbers.format_decimal(value, locale=locale(), decimal_quantization=isinstance(value, float))


def percent(share: Decimal | float | None) -> str:
    return UNKNOWN if share is None else numbers.format_percent(share, "#,##0.#%", locale=locale())


def day(value: date | None) -> str:
    if isinstance(value, datetime):
        value = timezone.localdate(value)
    return UNKNOWN if value is None else _days(value, locale())[0]


class Clock:
    """The reader's language and time zone, looked up once for many times."""

    def __init__(self) -> None:
        self.locale, self.now = locale(), timezone.localtime()

    def when(self, moment: datetime) -> str:
        local = moment.astimezone(self.now.tzinfo)
        return f"{_days(local.date(), self.locale)[0]} {local.time().isoformat('seconds')} {_zone(local)}"

    def briefly(self, moment: datetime) -> str:
        """A short time, for a column whose heading names the zone. Another year or zone is written in full."""
        local = moment.astimezone(self.now.tzinfo)
        if (local.year, local.tzname()) != (self.now.year, self.now.tzname()):
            return self.when(moment)
        return f"{_days(local.date(), self.locale)[1]} {local.time().isoformat('seconds')}"


@lru_cache(1000)
def _days(value: date, locale: Locale) -> tuple[str, str]:
    """With the year, and without."""
    return dates.format_date(value, "medium", locale=locale), dates.format_skeleton("MMMd", value, locale=locale)


def when(moment: datetime | None) -> str:
    return UNKNOWN if moment is None else Clock().when(moment)


def zone(moment: datetime) -> str:
    return _zone(timezone.localtime(moment))


def _zone(local: datetime) -> str:
    name = local.tzname() or ""
    # Most of South America has an offset for a name.
    return name if name.isalpha() else "UTC" + name[0] + name[1:].removeprefix("0")


def duration(length: timedelta | float | None) -> str:
    """The two largest units, such as "2 hr 5 min"."""
    if length is None:
        return UNKNOWN
    seconds = abs(length.total_seconds() if isinstance(length, timedelta) else length)
    if 0 < seconds < 1:
        return _unit(round(seconds * 1000), "millisecond")
    parts: list[tuple[int, str]] = []
    for unit, size in SECONDS.items():
        count, seconds = divmod(seconds, size)
        if count or parts:
            parts.append((int(count), unit))
    return " ".join(_unit(count, unit) for count, unit in parts[:2] if count) or _unit(0, "second")


def ago(moment: datetime | None) -> str:
    if moment is None:
        return UNKNOWN
    return dates.format_timedelta(moment - timezone.now(), threshold=1, add_direction=True, locale=locale())


def _unit(count: int, unit: str) -> str:
    return units.format_unit(count, f"duration-{unit}", "short", locale=locale())
