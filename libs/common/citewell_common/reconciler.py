"""A service's one loop, which tells Temporal of work that Postgres holds and Temporal lacks.

That happens when a process dies between a commit and its call to Temporal, after a restore, and after an
upgrade. Every check can be repeated, so all replicas run it.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from sqlalchemy import Select, select
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client, WorkflowHandle
from temporalio.service import RPCError

from citewell_common.database.connection import Database
from citewell_common.periodic import PeriodicJob
from citewell_common.row_workflows import RowWorkflows
from citewell_common.service import Service
from citewell_common.set_aside import is_set_aside
from citewell_common.temporal import CALL_TIMEOUT, reaching_temporal

ROUND_SECONDS = 3
PAGE_SIZE = 200  # the most rows that one check looks at in one round


class Reconciler:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._checks: list[PeriodicJob] = []

    def add(self, name: str, check: Callable[[], Awaitable[object]], seconds: float = ROUND_SECONDS) -> None:
        self._checks.append(PeriodicJob(name, seconds, check))

    def keep_running(self, workflows: RowWorkflows, unfinished: Select[Any]) -> None:
        """See that each id that the query selects has an open workflow, unless its row is set aside.

        Each round takes the next page.
        """
        [row_id] = unfinished.subquery().c
        is_wanted = ~is_set_aside(workflows.id_prefix, row_id)
        first_page = select(row_id).where(is_wanted).order_by(row_id).limit(PAGE_SIZE)
        after: UUID | None = None

        async def check_next_page() -> None:
            nonlocal after
            page = first_page.where(row_id > after) if after else first_page
            ids = [row[0] for row in await self._database.all(page)]
            await workflows.start_missing(ids)
            after = ids[-1] if len(ids) == PAGE_SIZE else None

        self.add(f"start missing {workflows.id_prefix} workflows", check_next_page)

    def retire(self, temporal: Client, workflow_type: str) -> None:
        """Terminate the workflows of a type whose code is gone. `keep_running` then starts new ones."""
        query = f"WorkflowType = '{workflow_type}' AND ExecutionStatus = 'Running'"

        async def terminate_idle() -> None:
            with reaching_temporal():
                async for each in temporal.list_workflows(query, limit=PAGE_SIZE, rpc_timeout=CALL_TIMEOUT):
                    await _terminate_if_idle(temporal.get_workflow_handle(each.id, run_id=each.run_id))

        self.add(f"retire {workflow_type} workflows", terminate_idle)

    def start(self, service: Service) -> None:
        service.every("reconcile", ROUND_SECONDS, self._run_due_checks)

    async def _run_due_checks(self) -> None:
        await asyncio.gather(*(check.run() for check in self._checks if not check.seconds_until_due))


async def _terminate_if_idle(workflow: WorkflowHandle[Any, Any]) -> None:
    """During a rolling upgrade, an old replica first finishes the activity that it has begun."""
    with suppress(RPCError):  # it has ended meanwhile, or the next round tries again
        described = await workflow.describe(rpc_timeout=CALL_TIMEOUT)
        states = [each.state for each in described.raw_description.pending_activities]
        if PendingActivityState.PENDING_ACTIVITY_STATE_STARTED not in states:
            await workflow.terminate(reason="A newer workflow takes over.", rpc_timeout=CALL_TIMEOUT)
