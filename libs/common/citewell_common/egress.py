"""The one way out for URLs that users or models supply.

The check is made where a connection is opened, on the very address that is then connected to. So it holds
for every redirect, and a name that resolves differently the second time gains nothing.
"""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

import httpcore2
import httpx2

from citewell.errors import InvalidArgument, PermissionDenied
from citewell_common.charsets import assume_utf8

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Awaitable[list[str]]]

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")  # global in Python before 3.11.10


async def system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


def parsed_url(text: str, name: str = "url") -> httpx2.URL:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL as error:
        raise InvalidArgument(f"{name} is not valid: {error}") from None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise InvalidArgument(
            f"{name} must start with http:// or https://, and hold no user name or password"
        )
    return url


def is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if wrapped := address.ipv4_mapped or address.sixtofour:
        return is_public(wrapped)
    return address.is_global and address in _GLOBAL_UNICAST


class EgressPolicy:
    """`allowed` is the value of `CITEWELL_EGRESS_ALLOW`: hosts or networks, separated by commas."""

    def __init__(self, allowed: str = "") -> None:
        self._hosts: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in filter(None, map(str.strip, allowed.split(","))):
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                if "/" in entry or ":" in entry:
                    raise ValueError(f"{entry!r} is neither a host name nor a network") from None
                self._hosts.add(_plain(entry))

    def check(self, host: str, addresses: Iterable[str]) -> None:
        if _plain(host) in self._hosts:
            return
        for address in map(ip_address, addresses):
            if not is_public(address) and not any(address in network for network in self._networks):
                raise PermissionDenied(
                    f"{host} is not a public address; an operator can allow it in CITEWELL_EGRESS_ALLOW"
                )


def _plain(host: str) -> str:
    return host.lower().rstrip(".")


@cache
def _usual_tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def egress_client(
    policy: EgressPolicy, *, resolver: Resolver = system_resolver, tls: ssl.SSLContext | None = None
) -> httpx2.AsyncClient:
    tls = tls or _usual_tls()
    transport = httpx2.AsyncHTTPTransport(verify=tls)
    # httpx has no public way to choose how its pool connects.
    transport._pool = httpcore2.AsyncConnectionPool(
        ssl_context=tls,
        network_backend=_GuardedNetwork(policy, resolver),
        keepalive_expiry=5,
        max_connections=100,
    )
    # A proxy from the environment would connect wherever it is told to.
    return httpx2.AsyncClient(
        transport=transport,
        trust_env=False,
        follow_redirects=True,
        timeout=30,
        event_hooks={"response": [assume_utf8]},
    )


class _GuardedNetwork(httpcore2.AsyncNetworkBackend):
    def __init__(self, policy: EgressPolicy, resolver: Resolver) -> None:
        self._policy = policy
        self._resolver = resolver
        self._network = httpcore2.AnyIOBackend()

    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *arguments: Any, **options: Any
    ) -> httpcore2.AsyncNetworkStream:
        try:
            addresses = await asyncio.wait_for(self._resolver(host), timeout)
        except (OSError, UnicodeError) as error:
            raise httpcore2.ConnectError(f"can't resolve {host}: {error}") from error
        self._policy.check(host, addresses)
        failure: Exception = httpcore2.ConnectError(f"{host} has no address")
        for address in addresses:
            try:
                return await self._network.connect_tcp(address, port, timeout, *arguments, **options)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout) as error:
                failure = error
        raise failure
