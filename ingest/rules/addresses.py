"""Where a delivery came from, and whether its source takes deliveries from there."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

Network = IPv4Network | IPv6Network
LONGEST = 64


def sender(peer: str, forwarded_for: str, proxies: Sequence[Network]) -> str | None:
    """The nearest address that is not one of our proxies. Whatever stands before it, the sender could have written."""
    hops = forwarded_for.split(",") if forwarded_for else []
    while hops and within(peer, proxies):
        peer = hops.pop().strip()
    return _plain(peer[:LONGEST])


def within(address: str | None, networks: Sequence[Network]) -> bool:
    parsed = _parse(address[:LONGEST]) if address else None
    return parsed is not None and any(parsed in network for network in networks)


@lru_cache(maxsize=4096)
def _plain(text: str) -> str | None:
    parsed = _parse(text)
    return None if parsed is None else str(parsed)


@lru_cache(maxsize=4096)
def _parse(text: str) -> IPv4Address | IPv6Address | None:
    if text.startswith("[") or text.count(":") == 1:  # Some proxies add the port.
        text = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    try:
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
