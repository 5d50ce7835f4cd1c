"""Connections to MCP servers are kept between calls, but not for ever."""

import asyncio
from contextlib import asynccontextmanager

from citewell_agent.tools.remote.pool import Pool


class Server:
    def __init__(self):
        self.opened = []
        self.closed = asyncio.Queue()

    @asynccontextmanager
    async def connect(self, key):
        self.opened.append(key)
        yield key
        self.closed.put_nowait(key)

    async def check(self, connection):
        pass


async def test_a_connection_closes_by_itself_once_it_is_idle():
    server = Server()
    pool = Pool(server.connect, server.check, idle_seconds=0.01)
    async with pool.connection("busy"):
        pass
    async with pool.connection("busy"):
        async with pool.connection("idle"):
            pass
        assert await server.closed.get() == "idle"
    assert await server.closed.get() == "busy"
    assert server.opened == ["busy", "idle"]


async def test_the_longest_idle_of_too_many_connections_is_closed():
    server = Server()
    pool = Pool(server.connect, server.check)
    for key in range(101):
        async with pool.connection(key):
            pass
    assert await server.closed.get() == 0
    assert server.closed.empty()
    await pool.close()
