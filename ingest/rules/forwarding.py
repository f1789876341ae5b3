"""What is posted to a destination, what signs it, and which addresses it may be posted to."""

import base64
import secrets
from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Any

from ingest.rules import content, money
from ingest.rules.handling import Change, Event, Payment

_PUBLIC_IPV6 = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_IETF = IPv4Network("192.0.0.0/24")  # Older releases of Python call most of it global.


def may_reach(address: IPv4Address | IPv6Address, allowed: Iterable[IPv4Network | IPv6Network]) -> bool:
    """Whether it is a public address, or in a network that the installation allows."""
    if isinstance(address, IPv6Address):  # Some stand for an IPv4 address.
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if any(address in network for network in allowed):
        return True
    ordinary = address not in _IETF if address.version == 4 else address in _PUBLIC_IPV6
    return ordinary and address.is_global and not address.is_multicast


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def message(given: Event | Change, at: datetime) -> str:
    """The fields that a handler would get, and Standard Webhooks' `timestamp`: when it happened."""
    fields = {name: value if name == "data" else _plain(value) for name, value in vars(given).items()}
    return content.encode(fields | {"timestamp": _plain(at)}).decode()


def _plain(value: Any) -> Any:
    match value:
        case str() | int() | None:
            return value
        case Payment():
            return {name: _plain(field) for name, field in vars(value).items()}
        case Decimal():
            return money.plain(value)
        case datetime():
            return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
        case date():
            return value.isoformat()
        case tuple():
            return list(value)
    return value
