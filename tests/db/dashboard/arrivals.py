"""A delivery with the verdict that the endpoint would give it."""

from django.utils import timezone

from tests.harness import wire
from tests.histories import pix

BODY = wire.encode(pix("pix.charge.paid"))


def arrive(source, body=BODY, came=None, headers=None, **signing):
    sent = wire.signed_headers(source.provider, body, **signing) | (headers or {})
    fields = {"headers": {name.lower(): value for name, value in sent.items() if value}, "body": came or body}
    now = timezone.now()
    verdict, secret_id = source.verifier().verify(**fields, address=None, received=now.timestamp())
    return source.deliveries.create(received_at=now, verdict=verdict, secret_id=secret_id, **fields)
