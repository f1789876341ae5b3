import io
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from ingest.rules import history_files
from ingest.rules.history_files import BadFile, BadLine

NOW, AT = datetime(2026, 11, 3, tzinfo=UTC), datetime(2024, 5, 6, 15, tzinfo=UTC)
BODY = '{"amount": 30.10,"name":"João"}'
CELL = '"' + BODY.replace('"', '""') + '"'
LINE = '{"received_at": "2024-05-06T15:00:00Z", "body": ' + BODY + "}"


def read(text, zone=None):
    return list(history_files.read(io.StringIO(text, newline="").readline, NOW, zone))


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        f"\ufeff\r\n  {LINE}\r\n\r\n",
        json.dumps({"Body": BODY, "receivedAt": 1715007600, "headers": None, "id": 7}),
        '{"log": {"body": {"a": 1}}, ' + LINE[1:],
        f"received_at,body\n2024-05-06T12:00:00-03:00,{CELL}\n",
        f"\ufeffWebhooks of May\r\n\r\nid;Body;Received At;headers\r\n;;;\r\n1;{CELL};2024-05-06 15:00:00+00;NULL\r\n",
        f"received_at\tbody\n2024-05-06 15:00:00 UTC\t{BODY}\nreceived_at\tbody\n",
        f"received_at, body\r2024-05-06 12:00:00 -0300, {CELL},,\r",
    ],
)
def test_as_people_save_it(text):
    [line] = read(text)
    assert line[1:] == (BODY.encode(), AT, {})


@pytest.mark.parametrize(
    "bad, cause",
    [
        ("{not json", "not one JSON object"),
        ("[1]", "not one JSON object"),
        ('{"body": {}}', "no received_at"),
        (LINE.replace(BODY, "5"), "body is not a JSON object"),
        (LINE.replace(BODY, json.dumps(BODY[:9])), "cut short"),
        (LINE.replace("ã", "\udce3"), "--encoding"),
        (LINE.replace("2024-05-06T15:00:00Z", "06/05/2024 15:00"), "'06/05/2024 15:00'. Write it as"),
        (LINE.replace("00Z", "00"), "--time-zone"),
        (LINE.replace("2024", "2042"), "in the future"),
        (LINE[:-1] + ', "headers": [1]}', "headers"),
        (LINE.replace("João", "x" * 2**20), "larger than 1 MiB"),
        ("x" * (2 * history_files.LONGEST_LINE + 9), "longer than 4,194,304"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_bad_line_is_named_and_the_rest_are_read(bad, cause):
    first, second, third = read(f"{LINE}\n\n{bad}\n{LINE}")
    assert (first.body, second.number, third.number, third.body) == (BODY.encode(), 3, 4, BODY.encode())
    assert cause in second.cause


def test_a_time_with_no_offset_takes_the_zone_that_was_named():
    assert read(LINE.replace("15:00:00Z", "12:00"), ZoneInfo("America/Sao_Paulo"))[0].received_at == AT


def test_a_row_may_span_lines_and_a_stray_quote_names_all_that_it_took():
    good = f"2024-05-06T15:00Z,{CELL}\n"
    lines = read(f'received_at,body\n2024-05-06T15:00Z,"{{\n}}"\n2024-05-06T15:00Z,"{{\n{good}{good}')
    assert [line.number for line in lines] == [2, 4, 6]
    assert lines[1] == BadLine(
        4, "A quote is not closed, or is not doubled inside its cell. Lines 4 to 5 were left out."
    )


@pytest.mark.parametrize(
    "text, cause",
    [
        ("\n", "empty"),
        (f"[\n{LINE}\n]", "one JSON array"),
        ("date,payload\n1,2", "received_at and body"),
        ("received_at,body,Body\n", "body twice"),
        (LINE.encode("utf-16").decode(errors="surrogateescape"), "--encoding utf-16"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_file_of_another_kind_is_refused(text, cause):
    with pytest.raises(BadFile, match=cause):
        read(text)
