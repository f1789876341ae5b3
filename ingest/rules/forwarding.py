"""What is posted to a destination, what signs it, and which addresses it may be posted to."""

import base64
import secrets
from collections.abc import Iterable
from dataclasses import asdict
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

from ingest.rules import content, money
from ingest.rules.handling import Event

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


def message(event: Event) -> str:
    payment = event.payment and {
        name: money.plain(value) if isinstance(value, Decimal) else list(value) if name == "flags" else value
        for name, value in asdict(event.payment).items()
        if name not in ("blocked", "deadline")
    }
    return content.dump({**vars(event), "payment": payment})
