"""The loop's activities: have the agent take a step, and record what it does."""

import asyncio
from copy import deepcopy
from uuid import UUID

import grpc
from sqlalchemy import select
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from citewell.errors import CitewellError, FailedPrecondition, Unavailable
from citewell.v1.runs_pb2 import (
    RUN_STATUS_FAILED,
    RUN_STATUS_SUCCEEDED,
    Run,
    RunEvent,
    StepFailed,
    StepFinished,
)
from citewell_common.auth.caller import Caller, Credentials, bearer
from citewell_common.database.connection import Database, Row
from citewell_common.events import LiveEvents
from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import IssueTokenRequest
from citewell_common.internal.v1.steps_pb2 import StepFailure, StepResult, TakeStepRequest
from citewell_common.internal.v1.steps_pb2_grpc import StepServiceStub
from citewell_common.temporal import heartbeating
from citewell_workflow.driving.loop import STEP_TIME_LIMIT, RunRef, StepOrder, StepOutcome
from citewell_workflow.runs.log import RunLog, logged
from citewell_workflow.tables import RUNNING, runs

_CLAIM_SECONDS = 60
_AGENT_SECONDS = STEP_TIME_LIMIT.total_seconds() - 60  # so that the step itself reports running out of time


class _Superseded(Exception):
    """The run has ended, the step is done, or a later attempt has begun."""


class Steps:
    def __init__(
        self,
        database: Database,
        log: RunLog,
        live: LiveEvents,
        identity: Identity,
        agent: grpc.aio.Channel,
        at_once: int,
    ) -> None:
        self._database = database
        self._log = log
        self._live = live
        self._identity = identity
        self._agent = StepServiceStub(agent)
        self._at_once = at_once
        self._attempts: set[asyncio.Task[StepOutcome]] = set()
        self._unclaimed: dict[StepOrder, asyncio.Task[StepOutcome]] = {}

    def begin_early(self, order: StepOrder, owner: Caller) -> None:
        """Begins an attempt before Temporal asks for it, for the activity to take over.

        Eager start brings the activity to this process. If it goes elsewhere, its attempt replaces this one.
        """
        if len(self._attempts) < self._at_once:
            attempt = self._unclaimed[order] = self._begin(order, owner)
            later = asyncio.get_running_loop().call_later
            attempt.add_done_callback(lambda _: later(_CLAIM_SECONDS, self._unclaimed.pop, order, None))

    @activity.defn
    async def take_step(self, order: StepOrder) -> StepOutcome:
        with heartbeating():
            try:
                attempt = self._unclaimed.pop(order, None) or self._begin(order)
                return await attempt
            except _Superseded:
                run = await self._row(order.run)
                if run.status != RUNNING or run.finished_steps >= order.step:
                    return StepOutcome(run_ended=run.status != RUNNING)
                raise ApplicationError("another attempt at the step began") from None
            except Unavailable as error:
                raise ApplicationError(str(error), category=ApplicationErrorCategory.BENIGN) from None

    @activity.defn
    async def give_up(self, run: RunRef, reason: str) -> None:
        await self._log.end(_failed((await self._row(run)).run, Unavailable(f"the run gave up: {reason}")))

    def _begin(self, order: StepOrder, owner: Caller | None = None) -> asyncio.Task[StepOutcome]:
        attempt = asyncio.create_task(self._attempt(order, owner))
        self._attempts.add(attempt)
        attempt.add_done_callback(self._attempts.discard)
        return attempt

    async def _attempt(self, order: StepOrder, owner: Caller | None) -> StepOutcome:
        attempt = await self._log.begin_attempt(UUID(order.run.id), order.step)
        if attempt is None:
            raise _Superseded
        try:
            return await self._relay(
                attempt, owner.credentials if owner else await self._credentials(order.run), order
            )
        except Unavailable as error:
            await self._record(attempt, RunEvent(step_failed=StepFailed(error=str(error), will_retry=True)))
            raise
        except CitewellError as error:
            return await self._fail(attempt, error)

    async def _credentials(self, run: RunRef) -> Credentials:
        request = IssueTokenRequest(principal_id=run.owner_id)
        reply = await self._identity.stub.IssueToken(request, metadata=self._identity.service_credentials)
        return bearer(reply.token)

    async def _relay(self, attempt: Row, credentials: Credentials, order: StepOrder) -> StepOutcome:
        updates = self._agent.TakeStep(
            TakeStepRequest(task=attempt.task), metadata=credentials, timeout=_AGENT_SECONDS
        )
        async for update in updates:
            match update.WhichOneof("update"):
                case "answer_delta":
                    delta = logged(
                        0, attempt.step, attempt.attempt, RunEvent(answer_delta=update.answer_delta)
                    )
                    await self._live.publish(attempt.id, attempt.owner_id, delta)
                case "sources":
                    await self._record(attempt, RunEvent(sources=update.sources))
                case "notice":
                    await self._record(attempt, RunEvent(notice=update.notice))
                case "result":
                    return await self._finish(attempt, update.result)
                case "failure":
                    return await self._model_failed(attempt, update.failure, order)
        raise Unavailable("the agent service broke off the step")

    async def _finish(self, attempt: Row, result: StepResult) -> StepOutcome:
        finished = RunEvent(step_finished=StepFinished(text=result.text, usage=result.usage))
        if not result.HasField("answer"):
            await self._record(attempt, finished)
            return StepOutcome()
        run = deepcopy(attempt.run)
        run.MergeFrom(
            Run(
                status=RUN_STATUS_SUCCEEDED,
                output=result.text,
                citations=result.answer.citations,
                usage=result.usage,
            )
        )
        await self._record(attempt, finished, RunEvent(run_finished=run))
        return StepOutcome(run_ended=True)

    async def _model_failed(self, attempt: Row, failure: StepFailure, order: StepOrder) -> StepOutcome:
        if not failure.retryable:
            return await self._fail(attempt, FailedPrecondition(failure.error))
        if order.last_try:
            return await self._fail(attempt, Unavailable(failure.error))
        await self._record(attempt, RunEvent(step_failed=StepFailed(error=failure.error, will_retry=True)))
        pause = failure.retry_after_seconds if failure.HasField("retry_after_seconds") else None
        return StepOutcome(model_failed=True, retry_after_seconds=pause)

    async def _fail(self, attempt: Row, error: CitewellError) -> StepOutcome:
        ending = RunEvent(run_finished=_failed(attempt.run, error))
        await self._record(attempt, RunEvent(step_failed=StepFailed(error=str(error))), ending)
        return StepOutcome(run_ended=True)

    async def _record(self, attempt: Row, *events: RunEvent) -> None:
        if not await self._log.append(attempt, *events):
            raise _Superseded

    async def _row(self, run: RunRef) -> Row:
        [row] = await self._database.all(select(runs).where(runs.c.id == UUID(run.id)))
        return row


def _failed(run: Run, error: CitewellError) -> Run:
    failed = deepcopy(run)
    failed.MergeFrom(Run(status=RUN_STATUS_FAILED, error=str(error), error_status=error.status_name()))
    return failed
