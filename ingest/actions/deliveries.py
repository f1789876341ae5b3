from ingest.actions.audit import Actor, record
from ingest.models.deliveries import Delivery


def download(actor: Actor, delivery: Delivery) -> bytes:
    """The exact bytes, which nothing masks."""
    record(actor, "delivery.download", delivery, source=delivery.source.name, verdict=delivery.verdict)
    return bytes(delivery.body)
