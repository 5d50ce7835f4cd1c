"""A stack's Temporal, reached as its services reach it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from citewell_common.settings import TemporalSettings
from citewell_common.temporal import connect_temporal


async def temporal_of(stack):
    names = ("temporal_address", "temporal_proxy_url")
    return await connect_temporal(
        TemporalSettings(**{name: stack.setting("workflow", name) for name in names})
    )


def with_temporal(stack, job):
    """Return what `job` does with a client. It runs in a thread, since the test's own may have a loop."""

    async def run():
        return await job(await temporal_of(stack))

    with ThreadPoolExecutor() as threads:
        return threads.submit(asyncio.run, run()).result()
