"""Every built-in provider passes the kit, and the guide's does. Each fault put into that one is named."""

import hmac
import json
import time
from dataclasses import replace
from itertools import count

import pytest

from ingest.providers import PROVIDERS, Verdict, encode, parse
from ingest.rules.providers import isolation
from ingest.testing import check_provider
from tests.plugins import Tucano

numbers = count()


@pytest.mark.slow
@pytest.mark.parametrize("name", PROVIDERS)
def test_a_built_in_provider_passes(name):
    check_provider(name)


def test_the_guides_provider_passes():
    check_provider(Tucano)


def described(**changes):
    return lambda self, event, fields: replace(Tucano.describe(self, event, fields), **changes)


def verifying(change):
    return lambda self, request, secret: Tucano.verify(self, replace(request, body=change(request.body)), secret)


def strict_verify(self, request, secret):
    bytes.fromhex(request.headers.get("tucano-signature", ""))
    return Tucano.verify(self, request, secret)


def by_token(self, request, secret):
    return Verdict.VERIFIED if request.headers.get("tucano-key") == secret else Verdict.MISMATCH


def dated(self, body, secret, timestamp, event_id):
    return Tucano.sign(self, body, secret, timestamp, event_id) | {"Tucano-Time": str(timestamp)}


def two_bodies(story):
    for kind in ("payout.sent", "payout.paid"):
        story.say({"kind": kind, "id": "a", "amount": "1.00"})


FAULTS = {
    "declaration: .*signature_headers": {"signature_headers": "Tucano-Signature"},
    "declaration: it has no samples": {"situations": lambda self: []},
    "secrets: .*a wrong secret passes": {"verify": lambda *_: Verdict.VERIFIED},
    "secrets: .*rightly signed request is mismatch": {"verify": lambda *_: Verdict.MISMATCH},
    "secrets: .*verify must answer": {"verify": lambda *_: True},
    "secrets: .*no signature or token passes": {
        "verify": lambda self, request, secret: Tucano.verify(self, request, secret) if request.headers else "verified"
    },
    "signed bytes: .*byte [0-9]+ changed": {
        "sign": lambda self, body, secret, *_: {
            "Tucano-Signature": hmac.digest(secret.encode(), body[:-1], "md5").hex()
        }
    },
    "signed bytes: .*a space after": {"verify": verifying(bytes.strip)},
    "signed bytes: .*events.amount changed": {
        "covers": ["events.amount"],
        "sign": lambda self, body, secret, *rest: Tucano.sign(self, b"", secret, *rest),
    },
    "signed bytes: .*timestamp is not signed": {
        "sign": dated,
        "timestamp": lambda self, request: request.headers.get("tucano-time", ""),
    },
    "tokens: .*stored in tucano-key": {
        "covers": (),
        "sign": lambda self, body, secret, *_: {"Tucano-Key": secret},
        "verify": by_token,
    },
    "reading: .*problem “amount”": {"major_units": False},
    "reading: .*must be a Decimal": {"describe": described(amount=12.5)},
    "reading: .*needs keys": {"describe": described(keys=[])},
    "reading: .*differently the second time": {"content": lambda self, payload: next(numbers)},
    "order and repetition: .*another order": {
        "content": lambda self, payload: isinstance(payload, dict) and payload.get("id"),
        "situations": lambda self: [Tucano.situations(self)[0]._replace(tell=two_bodies)],
    },
    "order and repetition: .*a retry": {
        "seal": lambda self, body, secret, at: encode({"events": [one | {"sent": at} for one in parse(body)["events"]]})
    },
    "journal: .*unknown amount": {"describe": described(amount=None)},
    "odd requests: .*KeyError: 'events'": {"split": lambda self, payload: payload["events"]},
    "odd requests: .*Tucano-Signature: .* raises ValueError": {"verify": strict_verify},
    "odd requests: .*JSONDecodeError": {"diagnose": lambda self, request, verdict: json.loads(request.body) and ""},
    "reading: .*it hangs": {"describe": lambda *_: time.sleep(60)},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_provider_fails(fault, monkeypatch):
    monkeypatch.setattr(isolation, "SECONDS", 0.3 if "hangs" in fault else 30)
    with pytest.raises(AssertionError, match=fault):
        check_provider(type("Faulty", (Tucano,), FAULTS[fault]))
