"""The pure check. Nothing here dials."""

from ipaddress import IPv4Address, IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookpost._webhooks.addresses import AddressPolicy

admits = AddressPolicy(False, ()).admits

REFUSED = """
0.0.0.0 10.1.2.3 100.64.0.1 100.127.255.255 127.0.0.1 168.63.129.16 169.254.169.254 172.31.0.1
192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::7f00:1
::ffff:10.0.0.1
::ffff:0:a00:1 64:ff9b::7f00:1 64:ff9b:1::808:808 2002:a00:1:: 2001::1 2001:db8::1 fc00::1
fd00:ec2::254 fe80::1%eth0 fec0::1 ff02::1 100::1
""".split()  # noqa: SIM905


@pytest.mark.parametrize("address", REFUSED)
def test_an_address_that_is_not_public_is_refused(address):
    assert not admits(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "100.128.0.1", "172.32.0.1", "2606:4700::1111"])
def test_a_public_address_is_admitted(address):
    assert admits(address)


def test_allow_networks_opens_only_the_named_ranges():
    opened = AddressPolicy(False, [" 10.1.0.0/16 ", "::1"]).admits
    assert all(map(opened, ["10.1.2.3", "::ffff:10.1.2.3", "::1"]))
    assert not any(map(opened, ["10.2.0.1", "127.0.0.1"]))


@given(st.ip_addresses(v=4))
def test_every_ipv6_form_of_an_ipv4_address_fares_as_it_does(address):
    number = int(address)
    forms = [0xFFFF << 32 | number, 0x64FF9B << 96 | number, 0x2002 << 112 | number << 80]
    assert {admits(str(IPv6Address(form))) for form in forms} == {admits(str(address))}


@given(st.ip_addresses(v=4) | st.integers(0, 2**32 - 1).map(IPv4Address))
def test_nothing_that_the_standard_library_calls_special_is_admitted(address):
    assert not admits(str(address)) or (address.is_global and not address.is_multicast)
