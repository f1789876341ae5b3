import hmac

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.providers import PROVIDERS
from ingest.rules.diagnosis import Cause, diagnose
from ingest.rules.providers.request import headers_of
from ingest.rules.redaction import shown_headers
from ingest.rules.verification import Verifier

NOW = 1_800_000_000
SECRET = "whsec_example"
BODY = b'{"amount": 1}'
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)
both = pytest.mark.parametrize("provider", ["minhakonta", "mono"])


def digest(body=BODY, timestamp=NOW, secret=SECRET):
    return hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()


def claim(provider, timestamp, digest):
    if provider == "mono":
        return {"mono-signature": f"t={timestamp},v1={digest}"}
    return {"x-minhakonta-signature": f"sha256={digest}", "x-minhakonta-timestamp": str(timestamp)}


def verifier(provider):
    return Verifier(1, PROVIDERS[provider], {2: "newer", 1: SECRET}, 300)


def verdict(provider, headers, body=BODY, received=NOW):
    return verifier(provider).verify(headers, body, None, received)[0]


def test_monos_worked_example_as_openssl_computes_it():
    headers = claim("mono", 1672774221, "e5f32494f098b1675866ad976dc6f6f29ff664be72ecec58ced6eb86c4cbd2d8")
    assert verifier("mono").verify(headers, b'{"respose_body": "example"}', None, 1672774221) == ("verified", 1)


@both
@pytest.mark.parametrize(("late", "expected"), [(300, "verified"), (-300, "verified"), (301, "stale"), (-301, "stale")])
def test_the_window_is_five_minutes_either_way(provider, late, expected):
    assert verdict(provider, claim(provider, NOW, digest()), received=NOW + late) == expected


@both
@pytest.mark.parametrize("timestamp", ["", "now", "-1", "+1", "1.5", "1e9", "1_0", "١٢", "²", "9" * 5000])
def test_an_unusable_timestamp_is_malformed_even_if_it_was_signed(provider, timestamp):
    assert verdict(provider, claim(provider, timestamp, digest(timestamp=timestamp))) == "malformed"


@both
@pytest.mark.parametrize("sent", ["", digest()[:-1], digest() + "0", "é" * 64, "g" * 64])
def test_an_unusable_digest_is_malformed(provider, sent):
    assert verdict(provider, claim(provider, NOW, sent)) == "malformed"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (f"v1={digest().upper()}, t={NOW}", "verified"),
        (f"t={NOW},v1={'0' * 64},v1=junk,v1={digest()}", "verified"),
        (f"t={NOW},v1={digest(secret='example')}", "mismatch"),
        (f"t={NOW},v0={digest()}", "malformed"),
        (f"t={NOW},t={NOW - 900},v1={digest(timestamp=NOW - 900)}", "mismatch"),  # A new time on an old signature.
        (f"t={NOW - 900},t={NOW},v1={digest(timestamp=NOW - 900)}", "stale"),
    ],
)
def test_monos_header(header, expected):
    assert verdict("mono", {"mono-signature": header}) == expected


@pytest.mark.parametrize("brand", [b"MinhaKonta", b"Minha Konta", b"minha-konta", b"OWEM"])
def test_any_brand_will_do_beside_a_proxys_own_signature(brand):
    raw = [
        (b"X-Gateway-Signature", b"abc"),
        (b"X-%s-Signature" % brand, f"sha256={digest()}".encode()),
        (b"X-%s-Timestamp" % brand, b"%d" % NOW),
    ]
    assert verdict("minhakonta", headers_of(raw)) == "verified"


NAMES = [b"Mono-Signature", b"X-MinhaKonta-Signature", b"X-MinhaKonta-Timestamp", b"X-A-Signature", b"X-A-Timestamp"]
PIECES = [b"t=", b"v1=", b"sha256=", b",", b" ", b"unsigned", b"%d" % NOW, b"0" * 64, digest(secret="").encode()]
values = st.lists(st.sampled_from(PIECES) | st.binary(max_size=8), max_size=6).map(b"".join)
raw_headers = st.lists(st.tuples(st.sampled_from(NAMES) | st.binary(max_size=12), values), max_size=5)
bodies = st.binary() | st.text('{}[]":,\\u0d8e1.-\r\n ').map(str.encode)


@both
@seeded
@given(raw_headers, bodies, st.booleans())
def test_arbitrary_requests_are_refused_and_diagnosed_with_no_exception(provider, raw, body, well_formed):
    headers = verifier(provider).keep(headers_of(raw)) | (
        claim(provider, NOW, digest(body, secret="other")) if well_formed else {}
    )
    assert verdict(provider, headers, body) in ("mismatch", "missing", "malformed", "unsigned")
    causes = [finding.cause for finding in diagnose(verifier(provider), [], headers, body, None, NOW)]
    assert causes and Cause.RECOVERABLE not in causes
    assert len(shown_headers(headers, [SECRET])) == len(headers)


@both
@seeded
@given(bodies, st.data())
def test_a_genuine_delivery_passes_until_any_signed_part_changes(provider, body, data):
    good = digest(body)
    assert verdict(provider, claim(provider, NOW, good), body) == "verified"
    assert good not in str(shown_headers(claim(provider, NOW, good)))

    cut = data.draw(st.integers(0, len(body)))
    altered = body[:cut] + data.draw(st.binary(min_size=1, max_size=2)) + body[cut:]
    assert verdict(provider, claim(provider, NOW, good), altered) == "mismatch"
    moved = NOW + data.draw(st.integers(-300, 300).filter(bool))
    assert verdict(provider, claim(provider, moved, good), body) == "mismatch"
    flipped = f"{int(good, 16) ^ 1 << data.draw(st.integers(0, 255)):064x}"
    assert verdict(provider, claim(provider, NOW, flipped), body) == "mismatch"
