"""Example handlers. The wallet fails its first attempt at some changes, so that there is something to reprocess."""

import zlib

from ingest.handlers import Change, Event, PermanentError, handler, on_change


@on_change("payment.*", name="demo-credit-wallet", retries=0)
def credit_wallet(change: Change) -> None:
    """A real one would send the wallet `change.net` and `change.key`, on which it posts once."""
    luck = zlib.crc32(change.key.encode()) % 200 if change.net and change.attempt == 1 else 200
    if luck < 9:
        raise ConnectionError(f"the wallet service answered 503 after {1200 + luck * 311} ms")
    if luck < 13:
        raise KeyError("wallet_id")
    if luck < 15:
        raise PermanentError(f"no wallet is open for order {change.external_id or change.payment_id}")


@handler("pix.payout.*", "bank_transfer_*", "outgoing_transfer.*", name="demo-notify-customer")
def notify_customer(event: Event) -> None:
    """A real one would tell the customer, unless `event.superseded`."""
