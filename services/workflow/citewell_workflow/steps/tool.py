"""A call to a tool: cleared, journaled before and after, and never repeated unless that is harmless."""

from copy import deepcopy
from functools import partial

from citewell.errors import CitewellError, InvalidArgument, Unavailable
from citewell.v1.approvals_pb2 import (
    APPROVAL_KIND_QUESTION,
    APPROVAL_KIND_TOOL_CALL,
    APPROVAL_KIND_UNKNOWN_OUTCOME,
    APPROVAL_STATUS_REJECTED,
    Approval,
    ApprovalKind,
)
from citewell.v1.json_pb2 import Json
from citewell.v1.runs_pb2 import SPEAKER_USER, RunEvent, Sources, ToolCalled, ToolFinished
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell.v1.tools_pb2 import APPROVAL_POLICY_ASK, APPROVAL_POLICY_NONE
from citewell.values import unpacked
from citewell_common.internal.v1.calls_pb2 import (
    CallContext,
    MakeCallRequest,
    MakeCallResponse,
    Outcome,
    ReviewCallRequest,
    ReviewCallResponse,
)
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.rpc.client import NotSent
from citewell_common.rpc.stubs import CallStub
from citewell_common.schemas import mismatch
from citewell_common.text import EVENT_CHARACTERS, cut
from citewell_common.usage import add_usage
from citewell_workflow.driving.loop import WORK_SECONDS
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.steps.attempt import Attempt
from citewell_workflow.steps.kinds import Flow, StepKind
from citewell_workflow.tables import READY

_CUT_OFF = (
    "The call to {name} was cut off, and may or may not have taken effect. Please check. "
    "Approve to make it again, or reject and say what happened."
)
_REFUSALS = {
    APPROVAL_KIND_QUESTION: "The person chose not to answer.",
    APPROVAL_KIND_UNKNOWN_OUTCOME: "The call was cut off, and may have taken effect. It was not repeated.",
}


class ToolKind(StepKind):
    def __init__(self, flow: Flow, agent: CallStub) -> None:
        super().__init__(flow)
        self._agent = agent

    async def start(self, change: Change, step: Step) -> None:
        tool = step.record.tool
        function = tool.call.function
        arguments = cut(tool.call.arguments, EVENT_CHARACTERS)
        change.emit(
            step,
            RunEvent(
                tool_called=ToolCalled(name=function.offer.name, arguments=arguments, parent=step.parent)
            ),
        )
        if tool.repeats:
            outcome = deepcopy((await change.step(tool.repeats)).record.outcome)
            outcome.repeated = outcome.nothing_new = True
            await self._finish(change, step, outcome)
        elif tool.call.problem:
            await self._finish(change, step, Outcome(text=tool.call.problem, failed=True))
        elif function.approval == APPROVAL_POLICY_ASK:
            change.ask(step, _request(step, APPROVAL_KIND_TOOL_CALL, f"Call {function.offer.name}?"))
        else:
            tool.cleared = function.approval == APPROVAL_POLICY_NONE
            change.move(step, READY)

    async def perform(self, attempt: Attempt) -> None:
        task = (await attempt.seen.step(attempt.step.parent)).record.agent.task
        if not attempt.step.record.tool.cleared:
            request = _review_of(attempt.step, task)
            review = await self._agent.ReviewCall(
                request, metadata=await attempt.credentials(), timeout=WORK_SECONDS
            )
            await attempt.change(partial(_reviewed, review))
            if review.doubt:
                return
        credentials = await attempt.credentials()
        if not attempt.step.record.tool.call.function.repeatable and not await attempt.change(_begin):
            return
        try:
            reply = await self._agent.MakeCall(
                _call_of(attempt.step, task), metadata=credentials, timeout=WORK_SECONDS
            )
        except NotSent as error:
            reply = MakeCallResponse(unavailable=str(error))
        await attempt.change(partial(self._replied, reply))
        if reply.unavailable:
            raise Unavailable(reply.unavailable)

    async def decided(self, change: Change, step: Step, approval: Approval) -> None:
        tool = step.record.tool
        comment = f" They said: {approval.comment}" if approval.comment else ""
        if approval.status == APPROVAL_STATUS_REJECTED:
            refusal = _REFUSALS.get(approval.kind, "The person refused this call, so it was not made.")
            await self._finish(change, step, Outcome(text=refusal + comment, failed=True))
        elif approval.kind == APPROVAL_KIND_QUESTION:
            await self._finish(change, step, Outcome(text=approval.comment))
        else:
            if approval.HasField("arguments") and approval.arguments.text != tool.call.arguments:
                schema = unpacked(tool.call.function.offer.parameters)
                if problem := mismatch(schema, unpacked(approval.arguments, "arguments")):
                    raise InvalidArgument(f"the arguments don't fit {approval.tool}: {problem}")
                tool.call.arguments = approval.arguments.text
                comment = f" They changed its arguments to {tool.call.arguments}.{comment}"
            tool.remark = f"The person approved the call.{comment}" if comment else tool.remark
            tool.cleared, tool.began = True, False
            change.move(step, READY)

    async def went_wrong(self, change: Change, step: Step, error: CitewellError) -> None:
        doubt = " It may have taken effect." if step.record.tool.began else ""
        await self._finish(change, step, Outcome(text=f"{error}.{doubt}", failed=True))

    def describe(self, step: Step, shown: ShownStep) -> None:
        call = step.record.tool.call
        shown.name, shown.input, shown.reasoning = (
            call.function.offer.name,
            call.arguments,
            step.record.outcome.reasoning,
        )

    async def _replied(self, reply: MakeCallResponse, change: Change, step: Step) -> None:
        if reply.HasField("outcome"):
            outcome = deepcopy(reply.outcome)
            outcome.remark = step.record.tool.remark
            if outcome.sources:
                outcome.nothing_new = not change.number_sources(outcome.sources)
                change.emit(step, RunEvent(sources=Sources(sources=outcome.sources)))
            for event in reply.events:
                change.emit(step, deepcopy(event))
            await self._finish(change, step, outcome)
            return
        step.record.tool.began = False
        if reply.HasField("approval"):
            change.ask(step, reply.approval)

    async def _finish(self, change: Change, step: Step, outcome: Outcome) -> None:
        finished = ToolFinished(
            name=step.record.tool.call.function.offer.name,
            result=cut(outcome.text, EVENT_CHARACTERS),
            failed=outcome.failed,
            repeated=outcome.repeated,
            reasoning=outcome.reasoning,
        )
        change.emit(step, RunEvent(tool_finished=finished))
        await self.flow.finish(change, step, outcome)


async def _begin(change: Change, step: Step) -> bool:
    """Whether the call may be made, which it may not if an earlier attempt got this far."""
    tool = step.record.tool
    if tool.began:
        prompt = _CUT_OFF.format(name=tool.call.function.offer.name)
        change.ask(step, _request(step, APPROVAL_KIND_UNKNOWN_OUTCOME, prompt))
        return False
    tool.began = True
    return True


async def _reviewed(review: ReviewCallResponse, change: Change, step: Step) -> None:
    add_usage(step.record.usage, review.usage)
    add_usage(change.run.usage, review.usage)
    step.record.tool.cleared = not review.doubt
    if review.doubt:
        prompt = f"Call {step.record.tool.call.function.offer.name}? {review.doubt}"
        change.ask(step, _request(step, APPROVAL_KIND_TOOL_CALL, prompt))


def _request(step: Step, kind: ApprovalKind.ValueType, prompt: str) -> Approval:
    call = step.record.tool.call
    return Approval(
        kind=kind, prompt=prompt, tool=call.function.offer.name, arguments=Json(text=call.arguments)
    )


def _review_of(step: Step, task: Task) -> ReviewCallRequest:
    earlier = [said.text for said in task.history.messages if said.speaker == SPEAKER_USER]
    return ReviewCallRequest(
        call=step.record.tool.call,
        model=task.agent.model,
        on_fallback=task.on_fallback,
        instructions=task.agent.instructions,
        requests=[*earlier[-3:], task.question],
    )


def _call_of(step: Step, task: Task) -> MakeCallRequest:
    call, agent = step.record.tool.call, task.agent
    return MakeCallRequest(
        context=CallContext(
            run_id=task.run_id,
            collections=agent.collections,
            passages=agent.passages,
            lender_id=task.lender_id,
            unattended=task.HasField("unattended"),
        ),
        function=call.function,
        arguments=Json(text=call.arguments),
        idempotency_key=f"{task.run_id}-{step.number}",
    )
