from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.http import urlsafe_base64_encode

from dashboard.common.paging import paginate
from ingest.actions.errors import ActionError
from ingest.models.people import User

START = datetime(2026, 1, 1, 0, 0, 0, 123456, tzinfo=UTC)


@pytest.fixture
def rows(db):
    """With ties and nulls in `last_login`."""
    times = [None if n % 4 == 0 else START + timedelta(microseconds=n % 3) for n in range(17)]
    return User.objects.bulk_create(User(username=f"u{n:02}", last_login=time) for n, time in enumerate(times))


def in_order(rows, sort):
    key = sort.removeprefix("-")
    known = sorted((row for row in rows if getattr(row, key)), key=lambda row: (getattr(row, key), row.pk))
    unknown = [row for row in rows if not getattr(row, key)]
    return known[::-1] + unknown[::-1] if sort.startswith("-") else known + unknown


@pytest.mark.parametrize("sort", ["id", "-id", "last_login", "-last_login", "username"])
@pytest.mark.parametrize("size", [1, 4, 5, 17, 50])
def test_next_and_previous_walk_every_row_once(rows, sort, size):
    pages = [paginate(User.objects.all(), sort, None, size)]
    while pages[-1].next:
        pages.append(paginate(User.objects.all(), sort, pages[-1].next, size))
    assert [row for page in pages for row in page.rows] == in_order(rows, sort)

    page = pages[-1]
    for expected in reversed(pages[:-1]):
        page = paginate(User.objects.all(), sort, page.previous, size)
        assert page == expected
    assert page.previous is None


def test_a_new_row_does_not_shift_the_next_page(rows):
    first = paginate(User.objects.all(), "-id", None, 5)
    User.objects.create(username="late")
    assert paginate(User.objects.all(), "-id", first.next, 5).rows == rows[::-1][5:10]


def test_a_page_is_one_query_with_no_count_or_offset(rows):
    cursor = paginate(User.objects.all(), "username", None, 5).next
    with CaptureQueriesContext(connection) as queries:
        paginate(User.objects.all(), "username", cursor, 5)
    [query] = queries
    assert "OFFSET" not in query["sql"] and "COUNT" not in query["sql"]


@pytest.mark.parametrize("sort", ["id", "last_login", "username"])
@pytest.mark.parametrize(
    "text", ["", "{", "[]", "[true, 1, null]", '[true, "\\u0000", 1]', '[true, "\\ud800", 1]', "[true, 1, 1e999]"]
)
def test_a_damaged_cursor_is_refused(rows, sort, text):
    with pytest.raises(ActionError):
        paginate(User.objects.all(), sort, urlsafe_base64_encode(text.encode()) or "!", 5)
