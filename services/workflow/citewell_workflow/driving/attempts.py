"""One attempt at a step: has the agent take it, and records what it does."""

from copy import deepcopy
from uuid import UUID

import grpc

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
from citewell_common.database.connection import Row
from citewell_common.events import LiveEvents
from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import IssueTokenRequest
from citewell_common.internal.v1.steps_pb2 import StepFailure, StepResult, TakeStepRequest
from citewell_common.internal.v1.steps_pb2_grpc import StepServiceStub
from citewell_workflow.driving.loop import STEP_TIME_LIMIT, RunRef, StepOrder, StepOutcome
from citewell_workflow.runs.log import RunLog, logged

_AGENT_SECONDS = STEP_TIME_LIMIT.total_seconds() - 60  # so that the step itself reports running out of time


class Superseded(Exception):
    """The run has ended, the step is done, or a later attempt has begun."""


class Attempts:
    def __init__(self, log: RunLog, live: LiveEvents, identity: Identity, agent: grpc.aio.Channel) -> None:
        self._log = log
        self._live = live
        self._identity = identity
        self._agent = StepServiceStub(agent)

    async def make(self, order: StepOrder, owner: Caller | None) -> StepOutcome:
        attempt = await self._log.begin_attempt(UUID(order.run.id), order.step)
        if attempt is None:
            raise Superseded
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
            TakeStepRequest(task=attempt.task, attempt=attempt.attempt),
            metadata=credentials,
            timeout=_AGENT_SECONDS,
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
        ending = RunEvent(run_finished=failed(attempt.run, error))
        await self._record(attempt, RunEvent(step_failed=StepFailed(error=str(error))), ending)
        return StepOutcome(run_ended=True)

    async def _record(self, attempt: Row, *events: RunEvent) -> None:
        if not await self._log.append(attempt, *events):
            raise Superseded


def failed(run: Run, error: CitewellError) -> Run:
    result = deepcopy(run)
    result.MergeFrom(Run(status=RUN_STATUS_FAILED, error=str(error), error_status=error.status_name()))
    return result
