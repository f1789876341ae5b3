"""Example handlers. `credit-wallet` fails its first attempt at some events, so that there is something to reprocess."""

import zlib

from ingest.handlers import Event, PermanentError, handler

MONEY_IN = ("pix.charge.paid", "account_credited", "collection_intent_credited", "collection.attempt_successful")


@handler(*MONEY_IN, name="demo-credit-wallet", retries=0)
def credit_wallet(event: Event) -> None:
    if event.movement_key and event.payment:
        post_credit(event)


@handler("pix.payout.*", "bank_transfer_*", "outgoing_transfer.*", name="demo-notify-customer")
def notify_customer(event: Event) -> None:
    """A real one would tell the customer, unless `event.superseded`."""


def post_credit(event: Event) -> None:
    """A real one would send the wallet the amount and `event.movement_key`, on which it credits once."""
    luck = zlib.crc32(event.idempotency_key.encode()) % 100 if event.attempt == 1 else 100
    if luck < 9:
        raise ConnectionError(f"the wallet service answered 503 after {1200 + luck * 311} ms")
    if luck < 13:
        raise KeyError("wallet_id")
    if luck < 15:
        raise PermanentError(f"no wallet is open for order {event.external_id or event.id}")
