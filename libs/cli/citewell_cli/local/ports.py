"""Ports on loopback."""

import random
import socket

from citewell_cli.local.process import HOST

# Below the ports of outgoing connections, one of which could take a port during a restart.
_INTERNAL = range(20_000, 32_000)


def why_unusable(port: int) -> str | None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        return (error.strerror or "").partition(" (")[0].lower()
    return None


def _reserve(port: int) -> bool:
    """Keep other homes off a free port while this process lives, since its server binds it only later."""
    if why_unusable(port):
        return False
    with socket.socket(socket.AF_UNIX) as lock:
        try:
            lock.bind(f"\0citewell-port-{port}")  # an abstract name, which leaves no file behind
        except OSError:
            return False
        lock.detach()
    return True


class Ports(dict[str, int]):
    """Gives each name a free port of its own."""

    def __missing__(self, name: str) -> int:
        while (port := random.choice(_INTERNAL)) in self.values() or not _reserve(port):
            pass
        self[name] = port
        return port
