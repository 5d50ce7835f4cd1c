"""Runs a server that has no passwords in a private network, behind a proxy that asks for one.

Usage: python -m citewell_cli.local.proxy HOST PORT[,PORT] COMMAND...

The proxy listens on the machine's loopback, at the same ports that the server has in its own. A connection's
first request must carry the login, as Basic authentication. For gRPC, that request is an HTTP CONNECT.
"""

import asyncio
import hmac
import os
import signal
import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import closing, suppress
from functools import partial

import uvloop

from citewell_cli.local.namespace import die_with_parent, enter_private_network

LOGIN_VARIABLE = "CITEWELL_PROXY_LOGIN"  # USER:PASSWORD, since every account can read a command line

_SECONDS_TO_LOG_IN = 30
_CHUNK_BYTES = 2**18
_LOGIN_HEADERS = (b"authorization", b"proxy-authorization")
_CONNECTED = b"HTTP/1.1 200 OK\r\n\r\n"
_REFUSED = (
    b'HTTP/1.1 401 Unauthorized\r\nWWW-Authenticate: Basic realm="citewell"\r\n'
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)


def main(host: str, ports: list[int], command: list[str]) -> int:
    """Return the server's exit status once it has ended."""
    login = b"Basic " + b64encode(os.environ.pop(LOGIN_VARIABLE).encode())
    listeners = [socket.create_server((host, port)) for port in ports]
    enter_private_network()
    server = subprocess.Popen(command, preexec_fn=die_with_parent)
    status = uvloop.run(_serve_until_exit(server, listeners, login))
    return status if status >= 0 else 128 - status


async def _serve_until_exit(
    server: subprocess.Popen[bytes], listeners: list[socket.socket], login: bytes
) -> int:
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, server.send_signal, stop)
    for listener in listeners:
        await asyncio.start_server(partial(_forward, listener.getsockname(), login), sock=listener)
    return await asyncio.to_thread(server.wait)


async def _forward(
    address: tuple[str, int], login: bytes, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter
) -> None:
    with closing(to_client), suppress(OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
        head = await asyncio.wait_for(from_client.readuntil(b"\r\n\r\n"), _SECONDS_TO_LOG_IN)
        if not _has_login(head, login):
            to_client.write(_REFUSED)
            return
        from_server, to_server = await asyncio.open_connection(*address)
        if head.startswith(b"CONNECT "):
            to_client.write(_CONNECTED)
        else:
            to_server.write(head)
        await asyncio.gather(
            _copy(from_client, to_client, to_server), _copy(from_server, to_server, to_client)
        )


def _has_login(head: bytes, login: bytes) -> bool:
    headers = (line.partition(b":") for line in head.split(b"\r\n")[1:])
    return any(
        name.lower() in _LOGIN_HEADERS and hmac.compare_digest(value.strip(), login)
        for name, _, value in headers
    )


async def _copy(
    reader: asyncio.StreamReader, source: asyncio.StreamWriter, writer: asyncio.StreamWriter
) -> None:
    """`source` is the other half of the reader's connection."""
    connection = source.get_extra_info("socket")
    with closing(writer), suppress(OSError):
        while (data := await reader.read(_CHUNK_BYTES)) and not writer.is_closing():
            writer.write(data)
            # Through a proxy, Temporal's client sends no more of a call until its start is acknowledged.
            # Linux would delay that by 40 ms, and forgets this option after each use.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            await writer.drain()


if __name__ == "__main__":
    _, listen_host, port_list, *server_command = sys.argv
    sys.exit(main(listen_host, [int(port) for port in port_list.split(",")], server_command))
