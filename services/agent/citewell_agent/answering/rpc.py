import asyncio
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from uuid import UUID

from google.protobuf.empty_pb2 import Empty

from citewell.v1.agents_pb2 import AGENT_MODE_CLASSIC
from citewell.v1.runs_pb2 import Sources
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.attaching import AttachmentOpener
from citewell_agent.answering.concluding import AnswerStopped, resume_judging
from citewell_agent.answering.outages import HelperOutage
from citewell_agent.answering.reporting import Reporting
from citewell_agent.answering.step import Mode, Step
from citewell_agent.answering.tasks import Tasks
from citewell_agent.answering.workflows import evidence_for
from citewell_agent.citing.calculations import Calculations
from citewell_agent.citing.quotes import citations_in
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.builder import ContextBuilder
from citewell_agent.conversations.store import Conversations
from citewell_agent.evidence.checker import Checker
from citewell_agent.subjects.inquiries import Inquiries
from citewell_agent.tools.remote.access import NeedsAuthorization
from citewell_common.auth.caller import Caller
from citewell_common.evidence import BETWEEN_PIECES
from citewell_common.identity import Identity
from citewell_common.internal.v1.steps_pb2 import (
    AbandonTaskRequest,
    Answer,
    CalculateSourceRequest,
    ConcludeTaskRequest,
    DescribeToolsRequest,
    DescribeToolsResponse,
    FindAgentRequest,
    FindSourcesRequest,
    FindSourcesResponse,
    FoundAgent,
    OpenSourcesRequest,
    OpenSourcesResponse,
    PlanTaskRequest,
    StepFailure,
    StepResult,
    StepUpdate,
    TakeStepRequest,
    Task,
)
from citewell_common.models.failures import ModelFailure
from citewell_common.sources import hashes_in, restore


@dataclass(frozen=True)
class StepService:
    identity: Identity
    tasks: Tasks
    conversations: Conversations
    inquiries: Inquiries
    contexts: ContextBuilder
    snapshots: Snapshots
    calculations: Calculations
    attachments: AttachmentOpener
    checker: Checker
    modes: Mapping[int, Mode]

    async def plan_task(self, caller: Caller, request: PlanTaskRequest) -> Task:
        return await self.tasks.plan(caller, request)

    async def find_agent(self, caller: Caller, request: FindAgentRequest) -> FoundAgent:
        return await self.tasks.find(caller, request)

    async def describe_tools(self, caller: Caller, request: DescribeToolsRequest) -> DescribeToolsResponse:
        return DescribeToolsResponse(tools=await self.tasks.offers.trust_in(caller, request.names))

    async def take_step(self, caller: Caller, request: TakeStepRequest) -> AsyncIterator[StepUpdate]:
        task = request.task
        step = Step(caller, request, self.identity, self.checker)
        work = asyncio.create_task(self._take(step))
        try:
            async for event in step.outbox.events_of(work):
                yield StepUpdate(event=event)
            ending = work.result()
        finally:
            work.cancel()
            step.model.cancel()
        if task.conversation_id and ending.result.HasField("answer"):
            await self.conversations.record_answer(caller, task, request.attempt, ending.result)
        yield ending

    async def find_sources(self, caller: Caller, request: FindSourcesRequest) -> FindSourcesResponse:
        search = request.search
        if request.earlier_questions:
            search = (await self.inquiries.analyze(caller, search, request.earlier_questions)).search()
        context = await self.contexts.build(caller, search, ContextBudget())
        await self.snapshots.keep(caller, context.sources)
        return FindSourcesResponse(
            sources=context.sources, notice=next(iter(context.notices), None), transient=context.outage
        )

    async def calculate_source(self, caller: Caller, request: CalculateSourceRequest) -> Source:
        return await self.calculations.calculate(caller, request.calculation)

    async def conclude_task(self, caller: Caller, request: ConcludeTaskRequest) -> Answer:
        task, sources = request.task, request.sources
        restore(sources, await self.snapshots.open(caller, hashes_in([sources])))
        text = BETWEEN_PIECES.join(piece.text for piece in request.pieces)
        evidence = await evidence_for(self.checker, caller, request, sources)
        answer = Answer(citations=citations_in(text, task.question, sources), evidence=evidence)
        if task.conversation_id:
            await self.conversations.record_answer(
                caller, task, request.attempt, StepResult(text=text, answer=answer)
            )
        return answer

    async def abandon_task(self, caller: Caller, request: AbandonTaskRequest) -> Empty:
        await self.conversations.abandon(caller, UUID(request.run_id))
        return Empty()

    async def open_sources(self, caller: Caller, request: OpenSourcesRequest) -> OpenSourcesResponse:
        return OpenSourcesResponse(sources=await self.snapshots.open(caller, list(request.source_hashes)))

    async def _take(self, step: Step) -> StepUpdate:
        mode = step.task.agent.mode
        step.task.question = step.guards.admitted(step.task.question)  # a search may go to a model too
        if (
            mode != AGENT_MODE_CLASSIC
            and not any(each.result.model for each in step.rounds)
            and not (await step.model).provider
        ):
            mode = AGENT_MODE_CLASSIC  # which quotes the sources, and says that there is no model
        try:
            if step.request.HasField("unjudged"):
                result = await resume_judging(step, self.snapshots)
            elif unnumbered := await self.attachments.open(step):
                return StepUpdate(unnumbered=Sources(sources=unnumbered))
            else:
                way = Reporting(self.snapshots) if step.task.HasField("brief") else self.modes[mode]
                result = await way.take(step)
            if not step.judge_failure:
                return StepUpdate(result=result)
            failure = step.judge_failure
            failure.unjudged.result.CopyFrom(result)
            failure.unjudged.result.ClearField("usage")  # it is counted with the failure
        except HelperOutage as outage:
            failure = outage.failure
        except NeedsAuthorization as need:
            return StepUpdate(approval=need.as_approval())
        except ModelFailure as error:
            failure = StepFailure(
                error=str(error),
                retryable=error.retryable,
                is_outage=error.is_outage,
                retry_after_seconds=error.retry_after,
                fallback=error.fallback,
                small_window=step.smaller_window,
            )
        except AnswerStopped as error:
            failure = StepFailure(error=str(error), exhausted=True)
        if step.usage.total_tokens:
            failure.usage.CopyFrom(step.usage)
            failure.model = (await step.model).name
        return StepUpdate(failure=failure)
