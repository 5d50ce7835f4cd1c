"""Workflows that each work on one row in Postgres, and take only that row's id."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from temporalio.client import Client, WorkflowHandle
from temporalio.exceptions import WorkflowAlreadyStartedError

from citewell_common.service import Service
from citewell_common.temporal import CALL_TIMEOUT, reaching_temporal


@dataclass(frozen=True)
class RowWorkflows:
    """The workflows of one type. A row has at most one that is open, whose id is `PREFIX-ID`."""

    temporal: Client
    workflow: type[Any]
    id_prefix: str
    task_queue: str

    def handle(self, row_id: UUID) -> WorkflowHandle[Any, Any]:
        return self.temporal.get_workflow_handle(self._workflow_id(row_id))

    async def start(self, row_id: UUID, *arguments: object, **options: Any) -> bool:
        """Return False if the row has an open workflow already. `options` are those of `start_workflow`."""
        run: Callable[..., Awaitable[None]] = self.workflow.run
        with reaching_temporal(), suppress(WorkflowAlreadyStartedError):
            await self.temporal.start_workflow(
                run,
                args=[str(row_id), *arguments],
                id=self._workflow_id(row_id),
                task_queue=self.task_queue,
                rpc_timeout=CALL_TIMEOUT,
                **options,
            )
            return True
        return False

    def start_in_background(self, service: Service, row_id: UUID) -> None:
        """Start a committed row's workflow without waiting for Temporal."""
        service.in_background(self.start(row_id))

    async def start_missing(self, row_ids: Sequence[UUID]) -> None:
        listed = await self._listed_as_open(row_ids)
        for row_id in row_ids:
            if self._workflow_id(row_id) not in listed:
                await self.start(row_id)  # the list lags a little, so it may be open after all

    async def _listed_as_open(self, row_ids: Sequence[UUID]) -> set[str]:
        if not row_ids:
            return set()
        ids = ", ".join(f"'{self._workflow_id(row_id)}'" for row_id in row_ids)
        query = f"ExecutionStatus = 'Running' AND WorkflowId IN ({ids})"
        with reaching_temporal():
            found = self.temporal.list_workflows(query, rpc_timeout=CALL_TIMEOUT)
            return {each.id async for each in found}

    def _workflow_id(self, row_id: UUID) -> str:
        return f"{self.id_prefix}-{row_id}"
