"""A call to a tool: cleared, journaled before and after, and never repeated unless that is harmless."""

from collections.abc import Awaitable, Callable, Mapping
from copy import deepcopy
from functools import partial

from citewell.errors import CitewellError, InvalidArgument, Unavailable
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_QUESTION,
    APPROVAL_KIND_SIGN_OFF,
    APPROVAL_KIND_TOOL_CALL,
    APPROVAL_KIND_UNKNOWN_OUTCOME,
    APPROVAL_STATUS_ANSWERED,
    APPROVAL_STATUS_REJECTED,
    Approval,
)
from citewell.v1.json_pb2 import Json
from citewell.v1.runs_pb2 import RunEvent, ToolCalled, ToolFinished
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell.v1.sources_pb2 import Source
from citewell.v1.tools_pb2 import APPROVAL_POLICY_ASK, APPROVAL_POLICY_NONE
from citewell.values import unpacked
from citewell_common.auth.caller import Caller
from citewell_common.evidence import tool_source
from citewell_common.internal.v1.calls_pb2 import (
    MakeCallRequest,
    MakeCallResponse,
    Outcome,
    ReviewCallResponse,
)
from citewell_common.internal.v1.journal_pb2 import CodeRecord, GraphRecord, Recording, StepRecord
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.resources.table import name_key
from citewell_common.rpc.client import NotSent
from citewell_common.rpc.stubs import CallStub
from citewell_common.schemas import mismatch
from citewell_common.text import EVENT_CHARACTERS, STORED_CHARACTERS, cut, printable
from citewell_workflow.engine.core.attempt import WORK_SECONDS, Attempt
from citewell_workflow.engine.core.effects import begin_write, idempotency_key
from citewell_workflow.engine.core.flow import Flow, StepKind
from citewell_workflow.engine.core.outages import SEARCH, end_outage, is_watched, reason_for_giving_up
from citewell_workflow.engine.core.references import References
from citewell_workflow.engine.core.writes import may_write, reaches_outside
from citewell_workflow.engine.steps.budgets import add_budgets
from citewell_workflow.engine.steps.repeats import earlier_outcome
from citewell_workflow.journal.asking import ask, rejection_of
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.rehearsal import note_unrecorded, recorded_for, text_of
from citewell_workflow.journal.sources import announce_sources, number_sources, sources_cited_in
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.uses import uses_of
from citewell_workflow.tables import DELEGATED, READY

_REFUSALS = {
    APPROVAL_KIND_QUESTION: "The person chose not to answer.",
    APPROVAL_KIND_UNKNOWN_OUTCOME: "The call was cut off, and may have taken effect. It was not repeated.",
}

_MAX_ATTACHMENTS = 20  # the latest, as for the model
OwnTool = Callable[[Caller, MakeCallRequest], Awaitable[str]]


class ToolKind(StepKind):
    def __init__(
        self, flow: Flow, agent: CallStub, references: References, own_tools: Mapping[str, OwnTool]
    ) -> None:
        """`own_tools` are the built-in ones that this service carries out."""
        super().__init__(flow)
        self._agent = agent
        self._references = references
        self._own_tools = own_tools

    async def start(self, change: Change, step: Step) -> None:
        tool = step.record.tool
        function = tool.call.function
        arguments = cut(tool.call.arguments, EVENT_CHARACTERS)
        called = ToolCalled(name=function.offer.name, arguments=arguments, parent=step.parent)
        change.emit(step, RunEvent(tool_called=called))
        if function.tool:
            uses_of(change, change.steps[step.parent]).calls[name_key(function.tool)] += 1
        if await self.flow.recall(change, step):
            return
        if outcome := await earlier_outcome(change, step):
            await self._finish(change, step, outcome)
        elif tool.call.problem:
            await self._finish(change, step, Outcome(text=tool.call.problem, failed=True))
        elif change.run.evaluation_id:
            await self._rehearse(change, step)
        elif function.approval == APPROVAL_POLICY_ASK:
            _ask_leave(change, step, tool.doubt)
        else:
            tool.cleared = function.approval == APPROVAL_POLICY_NONE
            change.move(step, READY)

    async def perform(self, attempt: Attempt) -> None:
        tool = attempt.step.record.tool
        if not tool.cleared and not await self._passes_review(attempt):
            return None
        owner, request = await attempt.owner(), _call_of(attempt.step)
        if request.function.tool_id and request.context.lender_id != str(owner.id):
            await self._references.check_run(owner, attempt.seen.run)  # a loan ends with the sharing
        if part := _part_for(attempt.seen, attempt.step):
            return await attempt.change(partial(self._delegate, part))
        if await self._is_held(attempt):
            return None
        if not tool.call.function.repeatable and not await attempt.change(
            partial(begin_write, _about(attempt.step))
        ):
            return None
        reply = await self._call(owner, request)
        await attempt.change(partial(self._replied, reply))
        if reply.unavailable:
            raise Unavailable(reply.unavailable)

    async def part_ended(self, change: Change, step: Step, part: Step) -> None:
        result = part.record.outcome
        text = cut(printable("\n\n".join(filter(None, [result.text, result.value.text]))), STORED_CHARACTERS)
        sources = await sources_cited_in(change, text) if part.kind == "graph" else []
        outcome = Outcome(
            text=text or "Done.", failed=result.failed, sources=sources, remark=step.record.tool.remark
        )
        await self._finish(change, step, outcome)

    async def decided(self, change: Change, step: Step, approval: Approval) -> None:
        tool = step.record.tool
        comment = f" They said: {approval.comment}" if approval.comment else ""
        node = _node_around(change, step)
        if node and (approval.kind, approval.status) == (APPROVAL_KIND_SIGN_OFF, APPROVAL_STATUS_REJECTED):
            await self.flow.kind_of(node).went_wrong(change, node, rejection_of(approval.node))
        elif approval.status == APPROVAL_STATUS_REJECTED:
            refusal = _REFUSALS.get(approval.kind, "The person refused this call, so it was not made.")
            await self._finish(change, step, Outcome(text=refusal + comment, failed=True))
        elif approval.status == APPROVAL_STATUS_ANSWERED:
            await self._finish(change, step, Outcome(text=approval.values.text or approval.comment))
        else:
            if approval.HasField("arguments") and approval.arguments.text != tool.call.arguments:
                schema = unpacked(tool.call.function.offer.parameters)
                if problem := mismatch(schema, unpacked(approval.arguments, "arguments")):
                    raise InvalidArgument(f"the arguments don't fit {approval.tool}: {problem}")
                tool.call.arguments = approval.arguments.text
                comment = f" They changed its arguments to {tool.call.arguments}.{comment}"
            tool.remark = f"The person approved the call.{comment}" if comment else tool.remark
            tool.cleared = True
            step.record.effect.began &= approval.kind != APPROVAL_KIND_UNKNOWN_OUTCOME
            change.move(step, READY)

    async def repeat(self, change: Change, step: Step, recording: Recording) -> None:
        step.record.approvals.extend(recording.record.approvals)  # what people said goes with the result
        await self._finish(change, step, recording.record.outcome)

    async def went_wrong(self, change: Change, step: Step, error: CitewellError) -> None:
        doubt = " It may have taken effect." if step.record.effect.began else ""
        await self._finish(change, step, Outcome(text=f"{error}.{doubt}", failed=True))

    def describe(self, step: Step, shown: ShownStep) -> None:
        call = step.record.tool.call
        shown.name, shown.input = call.function.offer.name, call.arguments
        shown.reasoning = step.record.outcome.reasoning

    async def _rehearse(self, change: Change, step: Step) -> None:
        call = step.record.tool.call
        if not reaches_outside(call.function):
            step.record.tool.cleared = True
            return change.move(step, READY)
        name = call.function.offer.name
        if recorded := await recorded_for(change, unpacked(Json(text=call.arguments)), tool=name):
            return await self._finish(change, step, Outcome(text=text_of(recorded), failed=recorded.failed))
        await self._finish(
            change, step, Outcome(text=note_unrecorded(change, f"the tool {name!r}"), failed=True)
        )

    async def _is_held(self, attempt: Attempt) -> bool:
        """Give the workflow that the call is part of its say, since a sign-off may have led to it."""
        node = _node_around(attempt.seen, attempt.step)
        if not (node and may_write(attempt.step.record.tool.call.function)):
            return False
        return await self.flow.kind_of(node).holds_write(attempt, node)

    async def _passes_review(self, attempt: Attempt) -> bool:
        async def note(change: Change, step: Step) -> None:
            subject = f"model {request.model}"
            if review.HasField("transient") and self.flow.outages.wait_out(
                change, step, subject, review.transient
            ):
                return
            end_outage(step)
            change.spend(step, review.model, review.usage)
            step.record.tool.cleared = not review.doubt
            if review.doubt:
                _ask_leave(change, step, review.doubt)

        request = deepcopy(attempt.step.record.tool.review)
        request.call.CopyFrom(attempt.step.record.tool.call)
        add_budgets(request, attempt.seen, attempt.step)
        review: ReviewCallResponse = await self._agent.ReviewCall(
            request, metadata=(await attempt.owner()).credentials, timeout=WORK_SECONDS
        )
        await attempt.change(note)
        return not review.doubt

    async def _call(self, owner: Caller, request: MakeCallRequest) -> MakeCallResponse:
        if not request.function.tool_id and request.function.tool in self._own_tools:
            return MakeCallResponse(
                outcome=Outcome(text=await self._own_tools[request.function.tool](owner, request))
            )
        try:
            return await self._agent.MakeCall(request, metadata=owner.credentials, timeout=WORK_SECONDS)
        except NotSent as error:
            return MakeCallResponse(unavailable=str(error))

    async def _delegate(self, part: StepRecord, change: Change, step: Step) -> None:
        change.move(step, DELEGATED)
        await self.flow.start(change, change.add(step, deepcopy(part)))

    async def _replied(self, reply: MakeCallResponse, change: Change, step: Step) -> None:
        step.record.effect.began &= reply.outcome.in_doubt
        if reply.HasField("transient") and self._waits(change, step, reply):
            return
        if reply.HasField("approval"):
            end_outage(step)
            ask(change, step, reply.approval)
        elif reply.HasField("outcome"):
            outcome = deepcopy(reply.outcome)
            if outcome.failed and reply.HasField("transient") and step.record.HasField("outage"):
                outcome.text = reason_for_giving_up(step, reply.transient)
            outcome.remark = step.record.tool.remark
            outcome.nothing_new |= outcome.failed and bool(step.record.tool.repeats)
            if outcome.sources:
                outcome.nothing_new = not await announce_sources(change, step, outcome.sources)
            for event in reply.events:
                change.emit(step, deepcopy(event))
            await self._finish(change, step, outcome)

    def _waits(self, change: Change, step: Step, reply: MakeCallResponse) -> bool:
        tool = step.record.tool
        is_degraded_search = not reply.outcome.failed
        if tool.has_retry_policy or (is_degraded_search and is_watched(change)):
            return False
        subject = SEARCH if is_degraded_search else f"tool {name_key(tool.call.function.tool)}"
        return self.flow.outages.wait_out(change, step, subject, reply.transient)

    async def _finish(self, change: Change, step: Step, outcome: Outcome) -> None:
        function = step.record.tool.call.function
        if not (outcome.failed or function.uncited) and change.steps[step.parent].kind == "agent":
            await number_sources(
                change, [source := tool_source(function.offer.name, outcome.text, change.owner)]
            )
            outcome.as_source.CopyFrom(Source(number=source.number, source_hash=source.source_hash))
        finished = ToolFinished(
            name=function.offer.name,
            source=outcome.as_source if outcome.HasField("as_source") else None,
            result=cut(outcome.text, EVENT_CHARACTERS),
            failed=outcome.failed,
            repeated=outcome.repeated,
            reasoning=cut(outcome.reasoning, EVENT_CHARACTERS),
        )
        change.emit(step, RunEvent(tool_finished=finished))
        await self.flow.finish(change, step, outcome)


def attachments_for(task: Task) -> list[str]:
    """Those that its code finds in the working folder."""
    earlier = (each for said in reversed(task.history.messages) for each in said.attachments)
    return list(dict.fromkeys([*task.attachments, *earlier]))[:_MAX_ATTACHMENTS]


def _node_around(change: Change, step: Step) -> Step | None:
    return next((each for each in change.steps.ancestors(step) if each.kind == "node"), None)


def _part_for(change: Change, step: Step) -> StepRecord | None:
    """For a call that the run carries out itself."""
    call = step.record.tool.call
    function, arguments = call.function, Json(text=call.arguments)
    if function.program_id:
        graph = GraphRecord(program_id=function.program_id, release=function.release, inputs=arguments)
        return StepRecord(graph=graph)
    if function.tool_id or function.tool != "run_python":
        return None
    attachments = attachments_for(change.steps[step.parent].record.agent.task)
    return StepRecord(code=CodeRecord(python=unpacked(arguments)["code"], attachments=attachments))


def _ask_leave(change: Change, step: Step, doubt: str = "") -> None:
    request = _about(step)
    request.kind, request.prompt = APPROVAL_KIND_TOOL_CALL, f"Call {request.tool}? {doubt}".strip()
    ask(change, step, request)


def _about(step: Step) -> Approval:
    call = step.record.tool.call
    return Approval(tool=call.function.offer.name, arguments=Json(text=call.arguments))


def _call_of(step: Step) -> MakeCallRequest:
    tool = step.record.tool
    return MakeCallRequest(
        context=tool.context,
        function=tool.call.function,
        arguments=Json(text=tool.call.arguments),
        idempotency_key=idempotency_key(tool.context.run_id, step),
    )
