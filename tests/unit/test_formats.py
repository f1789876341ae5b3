from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.template import Context, Template
from django.utils import timezone, translation

from dashboard.common import badges, formats
from ingest.models.events import Status
from ingest.models.runs import RunStatus
from ingest.rules.facts import Direction, Dispute, Flag, Kind, State
from ingest.rules.signatures import Verdict


@pytest.mark.parametrize(
    ("language", "amount", "currency", "expected"),
    [
        ("en", "1234.500000", "BRL", "R$1,234.50"),
        ("pt-br", "1234.56", "BRL", "R$ 1.234,56"),
        ("pt-br", "-0.035", "BRL", "-R$ 0,035"),
        ("es-co", "1600000.50", "COP", "$1.600.000,50"),
        ("en", "1600000", "COP", "COP 1,600,000.00"),
        ("en", "99999999999999999999999999.999999", "BRL", "R$99,999,999,999,999,999,999,999,999.999999"),
        ("en", "12.5", "", "12.5"),
    ],
)
def test_money_is_exact_and_local(language, amount, currency, expected):
    with translation.override(language):
        assert formats.money(Decimal(amount), currency).replace("\xa0", " ") == expected


def test_an_unknown_amount_is_not_zero():
    assert Template("{{ payment.net|money:'BRL' }}").render(Context({"payment": None})) == "—"


@pytest.mark.parametrize(
    ("language", "zone", "expected"),
    [
        ("en", "America/Sao_Paulo", "Feb 28, 2026 22:30:00 UTC-3"),
        ("es-co", "America/Bogota", "28/02/2026 20:30:00 UTC-5"),
        ("pt-br", "UTC", "1 de mar. de 2026 01:30:00 UTC"),
    ],
)
def test_a_time_shows_its_zone(language, zone, expected):
    with translation.override(language), timezone.override(zone):
        assert formats.when(datetime(2026, 3, 1, 1, 30, tzinfo=UTC)) == expected


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(0, "0 sec"), (0.25, "250 ms"), (61, "1 min 1 sec"), (7205, "2 hr"), (90_061, "1 day 1 hr")],
)
def test_a_duration_has_its_two_largest_units(seconds, expected):
    with translation.override("en"):
        assert formats.duration(timedelta(seconds=seconds)) == expected


def test_every_state_has_a_word():
    kinds = (Status, RunStatus, Direction, Dispute, Flag, Kind, State, Verdict)
    assert {code for kind in kinds for code in kind} - badges.BADGES.keys() == set()


def test_json_keeps_numbers_exact_and_markup_as_text():
    value = {"<b>": [Decimal("1.10"), 2**70, "</pre>\ud800"]}
    shown = Template("{% json value %}").render(Context({"value": value}))
    assert all(text in shown for text in ("1.10", str(2**70), "&lt;b&gt;", "&lt;/pre&gt;\\ud800"))


def test_a_time_in_a_list_names_only_a_year_or_zone_that_is_not_the_present_one(monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2026, 12, 25, tzinfo=UTC))
    moments = [datetime(*day, 12, tzinfo=UTC) for day in [(2026, 12, 1), (2025, 12, 1), (2026, 7, 1)]]
    with timezone.override("Europe/Lisbon"):
        shown = list(map(formats.Clock().briefly, moments))
    assert shown == ["Dec 1 12:00:00", "Dec 1, 2025 12:00:00 WET", "Jul 1, 2026 13:00:00 WEST"]
