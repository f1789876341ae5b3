import json
from dataclasses import replace
from ipaddress import ip_network

import pytest

from ingest.providers import PROVIDERS
from ingest.rules.diagnosis import Cause, Finding, OtherSecret, diagnose
from ingest.rules.verification import Verifier
from tests.unit.rules.test_signatures import NOW, SECRET, both, claim, digest

BODY = '{"name":"João","url":"a/b","amount":1.10,"fee":{"of":5}}'.encode()
LINES = b'{\n  "amount": 1\n}'
OTHERS = [OtherSecret(8, 2, "branch", "whsec_branch"), OtherSecret(7, 1, "main", "whsec_retired")]
OURS = {"secret": 1}


def findings(provider, saved=SECRET, key=SECRET, signed=BODY, came=None, at=NOW, sent_at=None, headers=None, **fields):
    verifier = replace(Verifier(1, PROVIDERS[provider], {1: saved}, 300), **fields)
    headers = claim(provider, sent_at or at, digest(signed, at, key)) if headers is None else headers
    request = (headers, came or signed, "192.0.2.1", NOW)
    found = diagnose(verifier, OTHERS, *request)
    assert (verifier.verify(*request)[0] == "verified") == (found == [Finding(Cause.RECOVERABLE)])
    return [(finding.cause, finding.details) if finding.details else finding.cause for finding in found]


@both
@pytest.mark.parametrize(
    ("mistake", "expected"),
    [
        ({}, ["recoverable"]),
        ({"key": "whsec_retired"}, [("retired_secret", {"secret": 7, "other": "main"})]),
        ({"key": "whsec_branch"}, [("other_source", {"secret": 8, "other": "branch"})]),
        ({"saved": f" {SECRET}\r"}, [("secret_whitespace", OURS)]),
        ({"saved": f'\ufeff"{SECRET}"\u200b'}, [("secret_whitespace", OURS)]),
        ({"saved": "whsec_exa mple"}, [("secret_whitespace", OURS)]),
        ({"key": SECRET + "\n"}, [("provider_whitespace", OURS)]),
        ({"came": BODY + b"\n"}, ["final_newline"]),
        ({"came": BODY + b"\r\n"}, ["final_newline"]),
        ({"signed": BODY + b"\n", "came": BODY}, ["final_newline"]),
        ({"signed": LINES, "came": LINES.replace(b"\n", b"\r\n")}, ["line_ends"]),
        ({"signed": LINES.replace(b"\n", b"\r\n"), "came": LINES}, ["line_ends"]),
        ({"signed": LINES.replace(b"\n", b""), "came": LINES}, ["line_ends"]),
        ({"came": BODY.replace(b":", b": ").replace("ã".encode(), b"\\u00e3")}, ["reserialised"]),
        ({"signed": BODY.replace(b"/", b"\\/"), "came": BODY}, ["reserialised"]),
        ({"signed": LINES, "came": json.dumps(json.loads(LINES)).encode()}, ["reserialised"]),
        ({"signed": b'{"a":1,"b":2}', "came": b'{"b":2,"a":1}'}, ["reserialised"]),
        ({"at": NOW * 1000}, ["milliseconds"]),
        ({"sent_at": NOW * 1000}, ["milliseconds"]),
        ({"at": NOW * 10**9}, ["bad_timestamp"]),
        ({"at": NOW - 3600}, [("clock_behind", {"seconds": 3600})]),
        ({"at": NOW + 301}, [("clock_ahead", {"seconds": 301})]),
        ({"came": BODY + b"\n", "at": NOW - 900}, ["final_newline", ("clock_behind", {"seconds": 900})]),
        ({"networks": [ip_network("203.0.113.0/24")]}, [("address", {"address": "192.0.2.1"})]),
        ({"secrets": {}}, ["no_secret"]),
        ({"key": "guess"}, ["unknown"]),
        ({"key": "guess", "at": NOW - 3600}, ["unknown"]),
        ({"came": BODY.replace(b"1.10", b"9.10")}, ["unknown"]),
        ({"key": "guess", "signed": b"[" * 100_000}, ["unknown"]),
        ({"key": "guess", "signed": b'{"a":' * 900 + b'"\\ud800"' + b"}" * 900}, ["unknown"]),
        ({"key": "guess", "signed": b'\xef\xbb\xbf{"a":' + b"9" * 9_000 + b"}"}, ["unknown"]),
    ],
)
def test_a_mistake_is_named(provider, mistake, expected):
    assert findings(provider, **mistake) == expected


def test_monos_prefix():
    assert findings("mono", saved="example") == [("prefix_missing", OURS)]
    assert findings("mono", saved="example ") == [("secret_whitespace", OURS), ("prefix_missing", OURS)]
    assert findings("mono", key="example") == [("prefix_unused", OURS)]


SIGNATURE, TIMESTAMP = PROVIDERS["minhakonta"].signature_headers
GOOD = digest(BODY)


@pytest.mark.parametrize(
    ("provider", "headers", "expected"),
    [
        ("mono", {"stripe-signature": "t=1"}, ("header_missing", {"wanted": ["Mono-Signature"]})),
        ("minhakonta", {}, ("header_missing", {"wanted": [SIGNATURE, TIMESTAMP]})),
        ("minhakonta", {"x-owem-signature": f"sha256={GOOD}"}, ("header_missing", {"wanted": [TIMESTAMP]})),
        ("minhakonta", {"x-owem-timestamp": str(NOW)}, ("header_missing", {"wanted": [SIGNATURE]})),
        ("minhakonta", claim("mono", NOW, GOOD), ("other_provider", {"other": "Mono"})),
        ("mono", claim("minhakonta", NOW, GOOD), ("other_provider", {"other": "Minha Konta"})),
        ("minhakonta", {"x-minhakonta-signature": "unsigned"}, "unsigned"),
        ("minhakonta", claim("minhakonta", "2026-11-03T15:00:00Z", GOOD), "bad_timestamp"),
        ("mono", {"mono-signature": f"v1={GOOD}"}, "bad_timestamp"),
        ("minhakonta", claim("minhakonta", NOW, GOOD) | {"x-minhakonta-signature": GOOD}, "bad_signature"),
        ("mono", claim("mono", NOW, GOOD[:40]), "bad_signature"),
    ],
)
def test_what_is_wrong_with_the_headers_is_named(provider, headers, expected):
    assert findings(provider, headers=headers) == [expected]
