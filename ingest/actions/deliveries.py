from django.db import transaction

from ingest.actions import inbox
from ingest.actions.audit import Actor, record
from ingest.models.deliveries import Delivery
from ingest.models.sources import Secret
from ingest.providers import PROVIDERS
from ingest.rules import diagnosis, redaction
from ingest.rules.signatures import Verdict


def download(actor: Actor, delivery: Delivery) -> bytes:
    """The exact bytes, which nothing masks."""
    record(actor, "delivery.download", delivery, source=delivery.source.name, verdict=delivery.verdict)
    return bytes(delivery.body)


@transaction.atomic
def read_again(actor: Actor, delivery: Delivery) -> None:
    if inbox.read_again(delivery.source, delivery.pk):
        record(actor, "delivery.read_again", delivery, source=delivery.source.name)


def diagnose(delivery: Delivery) -> list[diagnosis.Finding]:
    """Why it fails with today's secrets and settings. Nothing is changed."""
    others = Secret.objects.exclude(source=delivery.source, retired_at=None).order_by("-id")
    return diagnosis.diagnose(
        delivery.source.verifier(),
        [diagnosis.OtherSecret(*row) for row in others.values_list("id", "source", "source__name", "value")],
        delivery.headers,
        bytes(delivery.body),
        delivery.address,
        delivery.received_at.timestamp(),
    )


def can_be_accepted(delivery: Delivery) -> bool:
    """Whether it is stale, and otherwise passes with today's secrets and allow-list."""
    if delivery.verdict != Verdict.STALE or delivery.erased_at:
        return False
    received = delivery.received_at.timestamp()
    verdict, _secret_id = delivery.source.verifier().verify(
        delivery.headers, bytes(delivery.body), delivery.address, received
    )
    return verdict in (Verdict.STALE, Verdict.VERIFIED)


def secrets_to_hide() -> list[str]:
    """Any source's, since a sender that is set up wrongly may put one in a header or a body."""
    prefixes = [provider.secret_prefix for provider in PROVIDERS.values()]
    return redaction.spellings(Secret.objects.values_list("value", flat=True), prefixes)
