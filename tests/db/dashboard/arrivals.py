"""A delivery with the verdict that the endpoint would give it."""

from django.utils import timezone

from ingest.rules.verification import allowance
from tests.harness import wire
from tests.histories import pix

BODY = wire.encode(pix("pix.charge.paid"))


def arrive(source, body=BODY, came=None, headers=None, **signing):
    sent = wire.signed_headers(source.provider, body, **signing) | (headers or {})
    fields = {"headers": {name.lower(): value for name, value in sent.items() if value}, "body": came or body}
    now = timezone.now()
    proof = source.verifier().prove(**fields)
    verdict = source.verifier().judge(proof, None, now.timestamp())
    room = None if verdict == "verified" else allowance(verdict, proof)
    return source.deliveries.create(
        received_at=now, verdict=verdict, secret_id=proof.secret_id, allowance=room, **fields
    )
