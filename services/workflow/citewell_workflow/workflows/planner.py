"""Checks a request to run an agent or a workflow, and gives the step that will carry it out."""

from dataclasses import dataclass

from citewell.codec import to_json
from citewell.errors import FailedPrecondition, NotFound, PermissionDenied
from citewell.v1.agents_pb2 import AGENT_MODE_WORKFLOW
from citewell.v1.attachments_pb2 import GetAttachmentRequest
from citewell.v1.fields_pb2 import FIELD_TYPE_FILE
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell.values import packed, unpacked
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.internal.v1.journal_pb2 import AgentRecord, GraphRecord, StepRecord
from citewell_common.internal.v1.steps_pb2 import PlanTaskRequest, Task, WorkflowOffer
from citewell_common.resources.changes import only
from citewell_common.resources.table import may_edit
from citewell_common.rpc.stubs import AttachmentStub, StepStub
from citewell_workflow.graphs.fields import filled_in, schema_of
from citewell_workflow.graphs.plan import Plan
from citewell_workflow.journal.state import all_encoded
from citewell_workflow.workflows.programs import Chosen, Programs


@dataclass(frozen=True)
class Planner:
    programs: Programs
    agent: StepStub
    attachments: AttachmentStub

    async def for_workflow(self, caller: Caller, request: CreateRunRequest) -> StepRecord:
        row = await self.programs.find(caller, request.workflow)
        chosen = await self.chosen_by(caller, row, request.version, draft=request.draft)
        inputs = filled_in(chosen.plan.inputs, unpacked(request.inputs, "inputs"), "input")
        all_encoded(dict.fromkeys(inputs))
        for field in chosen.plan.inputs:
            if field.type == FIELD_TYPE_FILE and inputs[field.name] is not None:
                await self.attachments.GetAttachment(
                    GetAttachmentRequest(id=inputs[field.name]), metadata=caller.credentials
                )
        return graph_step(chosen, inputs)

    async def chosen_by(self, caller: Caller, row: Row, version: int, *, draft: bool) -> Chosen:
        """An older version or the draft may lack what the latest insists on, such as an approval."""
        if ((draft and row.number) or version not in (0, row.number)) and not may_edit(caller, row):
            raise PermissionDenied(
                f"only its editors may run another than the latest version of {row.name!r}"
            )
        return await self.programs.choose(caller, row, version, draft=draft)

    async def for_agent(
        self, caller: Caller, run_id: str, request: CreateRunRequest, lender_id: str = ""
    ) -> StepRecord:
        task = await self.agent.PlanTask(
            PlanTaskRequest(run_id=run_id, request=request, lender_id=lender_id), metadata=caller.credentials
        )
        if task.agent.mode == AGENT_MODE_WORKFLOW:
            return await self._chat_through_graph(caller, task)
        for offer in task.workflows:
            await self._fill_in(caller, offer)
        return StepRecord(agent=AgentRecord(task=task))

    async def _chat_through_graph(self, caller: Caller, task: Task) -> StepRecord:
        row = await self.programs.find(caller, task.agent.workflow, task.lender_id)
        chosen = await self.programs.choose(caller, row)
        message = {
            "question": task.question,
            "history": to_json(task.history)["messages"],
            "attachments": list(task.attachments),
        }
        declared = [field.name for field in chosen.plan.inputs] or message
        inputs = {name: value for name, value in message.items() if name in declared}
        record = graph_step(chosen, filled_in(chosen.plan.inputs, inputs, "input"))
        record.graph.chat.CopyFrom(only(task, ["run_id", "question", "conversation_id", "attachments"]))
        record.graph.chat.agent.name = task.agent.name
        return record

    async def _fill_in(self, caller: Caller, offer: WorkflowOffer) -> None:
        try:
            row = await self.programs.find(caller, offer.workflow, offer.lender_id)
            plan: Plan = (await self.programs.choose(caller, row)).plan
        except (FailedPrecondition, NotFound, PermissionDenied) as error:
            offer.problem = str(error)
            return
        offer.program_id, offer.description = plan.id, plan.workflow.description
        offer.parameters.CopyFrom(packed(schema_of(plan.inputs)))


def graph_step(chosen: Chosen, inputs: object) -> StepRecord:
    return StepRecord(
        graph=GraphRecord(program_id=chosen.plan.id, version=chosen.version, inputs=packed(inputs, "inputs"))
    )
