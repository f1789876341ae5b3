import json
import logging
import sys

import pytest

from recibo.logs import Formatter, clean


def line(message, *args, readable=False, error=None, **extra):
    if error:
        try:
            raise error
        except Exception:
            error = sys.exc_info()
    record = logging.getLogger("recibo").makeRecord("recibo", logging.ERROR, "", 0, message, args, error, extra=extra)
    return Formatter(readable).format(record)


PRIVATE = [
    ("payer 52998224725 is unknown", "52998224725"),
    ("payer 529.982.247-25 is unknown", "982"),
    ("payer 529 982 247 25", "982"),
    ("order_52998224725", "52998224725"),
    ("company 12.ABC.345/01DE-35", "ABC"),
    ("company 12ABC34501DE35", "ABC"),
    ("cédula 1.020.304.050", "304"),
    ("cédula 79845123", "79845123"),
    ("wrote to ana@example.com", "ana@"),
    ("GET /payments/?q=Ana+Souza failed", "Souza"),
    ('could not read {"counterparty_name": "Ana Souza"}', "Souza"),
    ("could not read {\n  'name': 'Ana Souza'}", "Souza"),
    ("could not read b'name=Ana Souza'", "Souza"),
    ("null value\nDETAIL:  Failing row contains (1, Ana Souza).", "Souza"),
    ("signed with whsec_abcdef", "abcdef"),
    ("Authorization: Bearer abcdefghij", "abcdefghij"),
    ("password=hunter-two", "hunter"),
    ("no route to postgresql://recibo:hunter-two@db/recibo", "hunter"),
    ("POST https://chat.example.com/services/Tabc/Babc/keykey failed", "keykey"),
    ("cannot parse tgram://bot:keykey/chat", "keykey"),
    ("expected " + "e5f32494f098b1675866ad976dc6f6f2" * 2, "f098b"),
    ("word " * 199 + "52998224725", "5299"),
]


@pytest.mark.parametrize("readable", [False, True])
@pytest.mark.parametrize(("text", "private"), PRIVATE)
def test_private_text_is_in_no_message_field_or_exception(text, private, readable):
    wrapped = RuntimeError("wrapped")
    wrapped.__cause__ = ValueError(text)
    assert (
        private
        not in line("%s", text, readable=readable, error=wrapped, detail=text)
        .replace(__file__, "")
        .replace(f'"process": {logging.makeLogRecord({}).process}', "")
        .partition("recibo")[2]
    )


@pytest.mark.parametrize(
    "text",
    [
        'connection to server at "192.168.10.20", port 5432 failed: Connection refused',
        "Error 111 connecting to 127.0.0.1:6379.",
        "Internal Server Error: /payments/12/",
        "Is the server running? It stopped on 2026-03-02 10:15:00.",
        "[Errno 28] No space left on device",
    ],
)
def test_what_an_operator_needs_is_kept(text):
    assert clean(text) == text


def test_a_line_is_one_json_object_with_its_fields_and_exception():
    text = line("Run failed\nagain \ud800", error=KeyError("amount"), run=12345678, request=object(), level="mine")
    entry = json.loads(text.encode())
    assert "\n" not in text
    assert (entry["level"], entry["logger"], entry["run"]) == ("error", "recibo", 12345678)
    assert "request" not in entry
    assert entry["exception"].endswith("in line\nKeyError: 'amount'")


def test_a_terminal_gets_plain_text_with_no_control_characters():
    assert line("Stopped\x1b[2J\nforged", readable=True, run=7).endswith("ERROR   recibo: Stopped [2J forged run=7")
