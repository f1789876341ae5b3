from ipaddress import ip_address, ip_network

import pytest

from ingest.rules.forwarding import may_reach

NOT_PUBLIC = """
0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.8.8.8 169.254.169.254 172.16.0.1 172.31.255.255
192.0.0.8 192.0.0.192 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
:: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1
fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_refused(address):
    assert not may_reach(ip_address(address), [])


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_a_public_address_may_be_reached(address):
    assert may_reach(ip_address(address), [])


def test_an_allowed_network_opens_itself_and_no_other():
    allowed = [ip_network("10.1.0.0/16"), ip_network("fd12::/16")]
    addresses = ["10.1.2.3", "::ffff:10.1.2.3", "fd12::1", "10.2.0.1", "169.254.169.254", "fd13::1"]
    assert [may_reach(ip_address(one), allowed) for one in addresses] == [True] * 3 + [False] * 3
