"""Checks a request to run an agent or a workflow, and gives the step that will carry it out."""

from dataclasses import dataclass

from citewell.codec import to_json
from citewell.errors import FailedPrecondition, NotFound, PermissionDenied
from citewell.v1.agents_pb2 import AGENT_MODE_WORKFLOW
from citewell.v1.attachments_pb2 import GetAttachmentRequest
from citewell.v1.fields_pb2 import FIELD_TYPE_FILE
from citewell.v1.json_pb2 import Json
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell.values import packed, unpacked
from citewell_common.auth.caller import Caller
from citewell_common.filters import FILTER_FIELDS
from citewell_common.internal.v1.journal_pb2 import AgentRecord, GraphRecord, StepRecord
from citewell_common.internal.v1.steps_pb2 import PlanTaskRequest, Task, WorkflowOffer
from citewell_common.resources.changes import only
from citewell_common.rpc.stubs import AttachmentStub, StepStub
from citewell_workflow.features.planning.pinning import Pinning
from citewell_workflow.graphs.chosen import Chosen
from citewell_workflow.graphs.fields import filled_in
from citewell_workflow.graphs.plan import OWN_WORKFLOW
from citewell_workflow.journal.programs import Programs
from citewell_workflow.journal.state import all_encoded


@dataclass(frozen=True)
class Planner:
    pinning: Pinning
    programs: Programs
    agent: StepStub
    attachments: AttachmentStub

    async def for_workflow(self, caller: Caller, request: CreateRunRequest) -> StepRecord:
        target = await self.pinning.targets.workflow(caller, request.workflow)
        chosen = await self.pinning.choose(caller, target, request.version, draft=request.draft)
        return await self.for_graph(caller, chosen, request.inputs)

    async def for_graph(self, caller: Caller, chosen: Chosen, given: Json) -> StepRecord:
        inputs = filled_in(chosen.plan.inputs, unpacked(given, "inputs"), "input")
        all_encoded(dict.fromkeys(inputs))
        for field in chosen.plan.inputs:
            if field.type == FIELD_TYPE_FILE and inputs[field.name] is not None:
                await self.attachments.GetAttachment(
                    GetAttachmentRequest(id=inputs[field.name]), metadata=caller.credentials
                )
        return _graph_step(chosen, inputs)

    async def for_agent(
        self,
        caller: Caller,
        run_id: str,
        request: CreateRunRequest,
        lender_id: str = "",
        pinned: Chosen | None = None,
    ) -> StepRecord:
        chosen = pinned or await self._version_for(caller, request, lender_id)
        is_governed = chosen and chosen.is_governed
        is_other_mode = chosen and chosen.has_other_mode_than(request.mode)
        if (
            is_governed
            and is_other_mode
            and not pinned  # that was checked as it was pinned
            and not (await self.pinning.targets.agent(caller, request.agent, lender_id)).may_edit
        ):
            raise PermissionDenied(
                f"agent {request.agent!r} is governed, so only its editors may choose another mode"
            )
        asked = PlanTaskRequest(
            run_id=run_id,
            request=request,
            lender_id=lender_id,
            pinned=chosen.plan.program.agent if chosen else None,
        )
        task = await self.agent.PlanTask(asked, metadata=caller.credentials)
        if chosen and chosen.plan.program.resource_id != task.agent_id:
            if pinned:
                raise NotFound(f"{pinned.plan} has been deleted, and another has its name")
            if is_governed:
                raise FailedPrecondition(
                    f"the governed {chosen.plan} was deleted; an administrator must publish the new one"
                )
            chosen = None
        if chosen and chosen.release:
            task.release.CopyFrom(chosen.release)
            if is_other_mode:
                task.release.ClearField("level")  # that is not what was published
        if task.agent.mode == AGENT_MODE_WORKFLOW:
            return await self._chat_through_graph(caller, task, chosen)
        for offer in () if chosen else task.workflows:
            await self._fill_in(caller, offer)
        return StepRecord(agent=AgentRecord(task=task))

    async def _version_for(self, caller: Caller, request: CreateRunRequest, lender_id: str) -> Chosen | None:
        """None for the draft. The usual request is settled without a call to the agent service."""
        targets = self.pinning.targets
        last = await targets.last_published_as(caller, request.agent) if request.agent else None
        if not (request.version or (last and (request.draft or last.retire_time))):
            return await self.pinning.released(last) if last else None
        target = await targets.agent(caller, request.agent, lender_id)
        if not (request.version or target.foremost):
            target.check_may_run()
            return None
        return await self.pinning.choose(caller, target, request.version, draft=request.draft)

    async def _chat_through_graph(self, caller: Caller, task: Task, agent: Chosen | None) -> StepRecord:
        if agent:
            chosen = Chosen.pinned_by(agent.plan, OWN_WORKFLOW)
        else:
            chosen = await self._live(caller, task.agent.workflow, task.lender_id)
        message = {
            "question": task.question,
            "history": to_json(task.history)["messages"],
            "attachments": list(task.attachments),
        }
        declared = [field.name for field in chosen.plan.inputs] or message
        inputs = {name: value for name, value in message.items() if name in declared}
        record = _graph_step(chosen, filled_in(chosen.plan.inputs, inputs, "input"))
        record.graph.chat.CopyFrom(
            only(task, ["run_id", "question", "conversation_id", "attachments", "release"])
        )
        record.graph.chat.agent.CopyFrom(only(task.agent, ["name", *FILTER_FIELDS]))
        return record

    async def _fill_in(self, caller: Caller, offer: WorkflowOffer) -> None:
        try:
            (await self._live(caller, offer.workflow, offer.lender_id)).fill_in(offer)
        except (FailedPrecondition, NotFound, PermissionDenied) as error:
            offer.problem = str(error)

    async def _live(self, caller: Caller, workflow: str, lender_id: str) -> Chosen:
        return await self.pinning.choose(
            caller, await self.pinning.targets.workflow(caller, workflow, lender_id)
        )


def _graph_step(chosen: Chosen, inputs: object) -> StepRecord:
    return StepRecord(
        graph=GraphRecord(program_id=chosen.plan.id, release=chosen.release, inputs=packed(inputs, "inputs"))
    )
