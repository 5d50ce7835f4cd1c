import hashlib
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any
from uuid import UUID, uuid4, uuid5

import grpc
from sqlalchemy import Select

from citewell.codec import enum_name
from citewell.errors import InvalidArgument, Unavailable
from citewell.v1.runs_pb2 import (
    RUN_STATUS_CANCELLED,
    CancelRunRequest,
    CreateRunRequest,
    GetRunRequest,
    ListRunsRequest,
    ListRunsResponse,
    Run,
    RunStatus,
)
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import not_found, parse_id, scoped
from citewell_common.internal.v1.events_pb2 import ReadEventsRequest, ReadEventsResponse
from citewell_common.internal.v1.steps_pb2 import AbandonTaskRequest, OpenSourcesRequest, PlanTaskRequest
from citewell_common.internal.v1.steps_pb2_grpc import StepServiceStub
from citewell_common.sources import References, hashes_in, restore
from citewell_workflow.driving.launcher import Launcher
from citewell_workflow.runs.log import RunLog, logged, references_in
from citewell_workflow.tables import RUNNING, events, runs

_EVENTS_PER_PAGE = 200


class RunService:
    def __init__(self, database: Database, log: RunLog, launcher: Launcher, agent: grpc.aio.Channel) -> None:
        self._database = database
        self._log = log
        self._launcher = launcher
        self._steps = StepServiceStub(agent)

    async def create_run(self, caller: Caller, request: CreateRunRequest) -> Run:
        run_id = uuid5(caller.id, request.idempotency_key) if request.idempotency_key else uuid4()
        fingerprint = _fingerprint(request)
        if not (
            request.idempotency_key and await self._database.first(_owned(caller).where(runs.c.id == run_id))
        ):
            plan = PlanTaskRequest(run_id=str(run_id), request=request)
            task = await self._steps.PlanTask(plan, metadata=caller.credentials)
            if created := await self._log.create(caller, task, fingerprint):
                self._launcher.launch(created, caller)
                return await self._present(caller, created)
        earlier = await self._find(caller, str(run_id))
        if earlier.request_sha256 != fingerprint:
            raise InvalidArgument("the idempotency key was already used for a different request")
        return await self._present(caller, earlier)

    async def get_run(self, caller: Caller, request: GetRunRequest) -> Run:
        return await self._present(caller, await self._find(caller, request.id))

    async def list_runs(self, caller: Caller, request: ListRunsRequest) -> ListRunsResponse:
        query = _owned(caller)
        if request.status:
            query = query.where(runs.c.status == enum_name(RunStatus, request.status))
        rows, token = await fetch_page(
            self._database, query, request, [runs.c.create_time, runs.c.id], descending=True
        )
        await self._restore(caller, [row.run.citations for row in rows])
        return ListRunsResponse(runs=[row.run for row in rows], next_page_token=token)

    async def cancel_run(self, caller: Caller, request: CancelRunRequest) -> Run:
        run = (await self._find(caller, request.id)).run
        run.status = RUN_STATUS_CANCELLED
        if await self._log.end(run):
            self._launcher.cancel(UUID(run.id))
            with suppress(Unavailable):  # an agent that is down is writing no answer
                await self._steps.AbandonTask(AbandonTaskRequest(run_id=run.id), metadata=caller.credentials)
        return await self._present(caller, await self._find(caller, request.id))

    async def read_events(self, caller: Caller, request: ReadEventsRequest) -> ReadEventsResponse:
        run = await self._find(caller, request.run_id)
        wanted = events.c.number.between(
            request.after + 1, min(run.last_event, request.after + _EVENTS_PER_PAGE)
        )
        query = scoped(events, caller).where(events.c.run_id == run.id, wanted).order_by(events.c.number)
        rows = await self._database.all(query) if request.after < run.last_event else []
        await self._restore(caller, [references for row in rows for references in references_in(row.event)])
        page = [logged(row.number, row.step, row.attempt, row.event) for row in rows]
        return ReadEventsResponse(events=page, last_number=run.last_event, finished=run.status != RUNNING)

    async def _find(self, caller: Caller, run_id: str) -> Row:
        row = await self._database.first(_owned(caller).where(runs.c.id == parse_id(run_id, "run")))
        if row is None:
            raise not_found("run", run_id)
        return row

    async def _present(self, caller: Caller, row: Row) -> Run:
        run: Run = row.run
        await self._restore(caller, [run.citations])
        return run

    async def _restore(self, caller: Caller, lists: Sequence[References]) -> None:
        if hashes := hashes_in(lists):
            readable = await self._steps.OpenSources(
                OpenSourcesRequest(source_hashes=hashes), metadata=caller.credentials
            )
            for references in lists:
                restore(references, readable.sources)


def _owned(caller: Caller) -> Select[*tuple[Any, ...]]:
    without_task = (column for column in runs.c if column is not runs.c.task)
    return scoped(runs, caller).where(runs.c.owner_id == caller.id).with_only_columns(*without_task)


def _fingerprint(request: CreateRunRequest) -> bytes:
    essence = deepcopy(request)
    essence.ClearField("wait")
    return hashlib.sha256(essence.SerializeToString(deterministic=True)).digest()
