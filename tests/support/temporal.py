"""A stack's Temporal, reached as its services reach it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from temporalio.service import RPCError, RPCStatusCode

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


def with_workflow(stack, workflow_id, job):
    return with_temporal(stack, lambda temporal: job(temporal.get_workflow_handle(workflow_id)))


def status_in_temporal(stack, run):
    """Return the status of the run's latest workflow, such as `RUNNING`, or None if it has had none."""
    try:
        return with_workflow(stack, f"run-{run.id}", lambda handle: handle.describe()).status.name
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
