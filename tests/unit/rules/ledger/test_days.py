from datetime import date, datetime

import pytest

from tests.ledgers import read, workbook


def days(*cells, **choices):
    rows = read("Data;ID externo;Valor\n" + "".join(f"{cell};po-1;1\n" for cell in cells), **choices).rows
    return [row.day for row in rows]


@pytest.mark.parametrize(
    "cell",
    [
        "03/11/2026",
        "3/11/26",
        "03-11-2026",
        "03.11.2026 23:59",
        "3/11/2026 2:05 p. m.",
        "03112026",
        "3112026",
        "20261103235900",
        "2026-11-03",
        "2026/11/03",
        "20261103",
        "2026-11-03 23:59:00",
        "2026-11-04T02:59:00Z",
        "46329",
        "46329,75",
        "03/nov/26",
        "3 de novembro de 2026",
        "mar, 3 de noviembre de 2026",
        "Nov 3, 2026",
    ],
)
def test_a_date_is_read_as_it_is_written(cell):
    assert days(cell) == [date(2026, 11, 3)]


def test_digits_alone_are_not_taken_for_a_far_year():
    assert days("2042026", "20042026", "200426") == [date(2026, 4, 2), date(2026, 4, 20), None]


def test_a_spreadsheets_dates_are_read():
    file = workbook(s=[["Fecha", "ID externo", "Monto"], [datetime.fromisoformat("2026-11-03T23:30"), "a", 1]])
    assert read(file).rows[0].day == date(2026, 11, 3)


def test_the_month_comes_first_only_if_the_column_or_the_locale_says_so():
    assert days("11/03/2026", "11/25/2026")[0] == days("11/03/2026", locale="en_US")[0] == date(2026, 11, 3)
    assert days("11/03/2026", "25/03/2026", locale="en_US")[0] == date(2026, 3, 11)


def test_a_row_with_no_readable_date_is_still_read():
    assert days("31/02/2026", "soon", "", "00/00/0000") == [None] * 4
