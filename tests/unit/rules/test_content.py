from decimal import Decimal

import pytest

from ingest.rules import content, money


def canonical(text):
    return content.canonical(content.parse(text.encode()))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('{"a":1,"b":[2]}', '{ "b": [2],\r\n "a": 1 }'),
        ("1.10", "1.1"),
        ("2.0", "2"),
        ("1e2", "100"),
        ('"\\u00e3"', '"ã"'),
    ],
)
def test_equal_content(one, other):
    assert canonical(one) == canonical(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("1", '"1"'), ("[1,2]", "[2,1]"), ("1", "true"), ("1.5", "15.0"), ("0.1", "0.1000000000000000000000000000000001")],
)
def test_other_content(one, other):
    assert canonical(one) != canonical(other)


def test_stored_fingerprints_stay_valid():
    assert canonical('{"b": 1.50, "a": "ã"}') == '{"a":"\\u00e3","b":[NaN,"1.5",0]}'
    assert content.digest("a", b"b") == "59b271ae-1bbc-b1d3-1d41-929817f4b16f"


@pytest.mark.parametrize("body", [b"", b"\xff\x00", b"NaN", b'{"a":' * 200 + b"1" + b"}" * 200, b"[" * 100_000])
def test_what_is_not_usable_json(body):
    with pytest.raises(ValueError):
        content.parse(body)


def test_numbers_are_shown_as_they_came():
    text = '{"a": [1.10, 12345678901234567890123, {}], "b": "João \\u0000 \\ud800"}'
    assert content.dump(content.parse(text.encode())) == text
    assert content.dump({"a": [Decimal("1.10")]}, indent=1) == '{\n "a": [\n  1.10\n ]\n}'


def test_storable_texts_stay_apart():
    texts = ["a\x00", "a\ud800", "a" * 5000 + "1", "a" * 5000 + "2"]
    stored = {content.storable(text) for text in texts}
    assert len(stored) == 4
    assert all(len(text.encode()) < 300 and "\x00" not in text for text in stored)


@pytest.mark.parametrize(("value", "units"), [(0, 0), ("300000", 300_000), (2**63 - 1, 2**63 - 1)])
def test_whole_amounts(value, units):
    assert money.whole(value) == units


@pytest.mark.parametrize("value", [-1, 2**63, True, Decimal("30.00"), "30,00", "-1", "٣", "9" * 5000, [1], {}])
def test_what_is_no_amount(value):
    assert money.whole(value) is None


@pytest.mark.parametrize(
    ("amount", "text"), [("3E+3", "3000.00"), ("0.035000", "0.035"), ("-0", "0.00"), ("-1.5", "-1.50")]
)
def test_plain_amounts(amount, text):
    assert money.plain(Decimal(amount)) == text
