import base64
import hmac

import pytest

from ingest.providers import PROVIDERS
from tests.unit.providers.playing import facts, verdict

KEY, NOW = b"0123456789abcdef01234567", 1_800_000_000
SECRET = "whsec_" + base64.b64encode(KEY).decode()
BODY = b'{"type": "caf\xe9"}'  # The bytes are signed, in whatever encoding.


def headers(at=NOW, before="", **more):
    mac = base64.b64encode(hmac.digest(KEY, f"msg_1.{at}.".encode() + BODY, "sha256")).decode()
    return {"webhook-id": "msg_1", "webhook-timestamp": str(at), "webhook-signature": f"{before}v1,{mac}", **more}


@pytest.mark.parametrize(
    ("sent", "wanted"),
    [
        (headers(), "verified"),
        (headers(before="v1a,abcd v1,é= "), "verified"),
        (headers(NOW - 301), "stale"),
        (headers(**{"webhook-id": "msg_2"}), "mismatch"),
        (headers(**{"webhook-timestamp": str(NOW + 1)}), "mismatch"),
        (headers(**{"webhook-signature": "v1a,abcd"}), "malformed"),
        (headers(NOW * 1000), "malformed"),
        ({}, "missing"),
    ],
)
def test_the_scheme(sent, wanted):
    assert verdict("standard-webhooks", BODY, sent, secret=SECRET) == wanted


@pytest.mark.parametrize("secret", ["whsec_", "whsec_a", "whsec_not base64", "whpk_abcd", "é"])
def test_a_secret_that_is_no_key_is_refused_and_verifies_nothing(secret):
    with pytest.raises(ValueError, match="base64"):
        PROVIDERS["standard-webhooks"].check_secret(secret)
    assert verdict("standard-webhooks", BODY, headers(), secret=secret) == "mismatch"


def test_any_type_is_an_event_of_no_payment():
    [event] = facts("standard-webhooks", {"type": "payment.settled", "data": {"amount": 5}})
    assert (event.type, event.problem, event.effect) == ("payment.settled", "", None)
