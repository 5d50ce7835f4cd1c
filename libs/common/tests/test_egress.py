"""Every connection here goes to a server that the test starts. Other addresses are only ever judged."""

import ssl
from ipaddress import IPv4Address, IPv6Address, ip_address

import httpx2
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from citewell.errors import PermissionDenied
from citewell_common.egress import EgressPolicy, egress_client, is_public
from tests.support.http_server import LoopbackServer


class Site(LoopbackServer):
    def __init__(self, host="127.0.0.1"):
        super().__init__(host)
        self.visits = []
        self.redirect = None

    def respond(self, request, body):
        self.visits.append(request.headers["Host"])
        request.start(*((302, {"Location": self.redirect}) if self.redirect else (200, {})))


@pytest.fixture
def site():
    with Site() as site:
        yield site


async def fetch(url, allowed="", answers=(["127.0.0.1"],), **options):
    """The fake resolver gives one answer a lookup."""
    remaining = list(answers)

    async def resolver(host):
        if not remaining:
            raise OSError("no such name")
        return remaining.pop(0)

    async with egress_client(EgressPolicy(allowed), resolver=resolver, **options) as client:
        return await client.get(url)


async def test_a_name_that_resolves_to_a_private_address_is_refused(site):
    with pytest.raises(PermissionDenied, match=r"wiki\.test is not a public address.*CITEWELL_EGRESS_ALLOW"):
        await fetch(f"http://wiki.test:{site.server_port}")
    assert site.visits == []


@pytest.mark.parametrize("allowed", ["Wiki.Test.", "other.test, 127.0.0.0/8", "127.0.0.1"])
async def test_an_operator_can_allow_a_host_or_a_network(site, allowed):
    assert (await fetch(f"http://wiki.test:{site.server_port}", allowed)).status_code == 200
    assert site.visits == [f"wiki.test:{site.server_port}"]


async def test_one_forbidden_address_among_allowed_ones_is_enough_to_refuse(site):
    with pytest.raises(PermissionDenied):
        await fetch(f"http://wiki.test:{site.server_port}", "127.0.0.1", [["127.0.0.1", "127.0.0.2"]])
    assert site.visits == []


@pytest.mark.parametrize(
    "host", ["inner.test", "wiki.test"], ids=["another name", "the same name, resolved anew"]
)
async def test_a_redirect_is_checked_again(site, host):
    with Site("127.0.0.2") as inner:
        site.redirect = f"http://{host}:{inner.server_port}"
        with pytest.raises(PermissionDenied, match=host):
            await fetch(f"http://wiki.test:{site.server_port}", "127.0.0.1", [["127.0.0.1"], ["127.0.0.2"]])
    assert (len(site.visits), inner.visits) == (1, [])


async def test_a_proxy_in_the_environment_is_not_used(site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.url)
    with pytest.raises(PermissionDenied):
        await fetch(f"http://wiki.test:{site.server_port}")
    assert site.visits == []


async def test_an_unknown_name_is_a_connection_error():
    with pytest.raises(httpx2.ConnectError, match=r"can't resolve wiki\.test"):
        await fetch("http://wiki.test", answers=[])


async def test_a_certificate_is_checked_against_the_name():
    authority, serving, trusting = (
        trustme.CA(),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.create_default_context(),
    )
    authority.issue_cert("wiki.test").configure_cert(serving)
    authority.configure_trust(trusting)
    site = Site()
    site.socket = serving.wrap_socket(site.socket, server_side=True)
    with site:
        assert (
            await fetch(f"https://wiki.test:{site.server_port}", "127.0.0.1", tls=trusting)
        ).status_code == 200
        with pytest.raises(httpx2.ConnectError, match="mismatch"):
            await fetch(f"https://other.test:{site.server_port}", "127.0.0.1", tls=trusting)


@pytest.mark.parametrize(
    "address",
    [
        "0.0.0.0",
        "10.1.2.3",
        "100.64.0.1",
        "169.254.1.1",
        "172.16.0.1",
        "192.0.0.200",
        "224.0.0.1",
        "::1",
        "::",
        "fd00::1",
        "fe80::1",
        "fec0::1",
        "ff0e::1",
    ],
)
def test_special_addresses_are_not_public(address):
    assert not is_public(ip_address(address))


def test_ordinary_addresses_are_public():
    assert all(is_public(ip_address(address)) for address in ("93.184.215.14", "2a00:1450::1"))


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_is_judged_the_same_inside_ipv6(address: IPv4Address):
    wrapped = [f"::ffff:{address}", f"64:ff9b::{address}", 0x2002 << 112 | int(address) << 80]
    assert {is_public(IPv6Address(each)) for each in wrapped} == {is_public(address)}


def test_a_malformed_allowance_is_named():
    with pytest.raises(ValueError, match=r"'10\.0\.0\.0/99' is neither"):
        EgressPolicy("10.0.0.0/99")
