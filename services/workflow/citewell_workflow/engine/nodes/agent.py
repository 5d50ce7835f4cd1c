from typing import Any

from citewell.codec import from_json
from citewell.v1.nodes_pb2 import AgentNode
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell_common.addresses import FETCH_URL, addresses_in
from citewell_common.resources.table import name_key
from citewell_common.rpc.validation import validate
from citewell_workflow.engine.core.addresses import addresses_given_to
from citewell_workflow.engine.nodes.consulting import Consulting
from citewell_workflow.engine.visits.types import Then, Work
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.chosen import Chosen
from citewell_workflow.graphs.plan import granted


class Agent(Consulting[AgentNode]):
    async def request(self, visit: Visit, spec: AgentNode) -> dict[str, Any]:
        return {"agent": spec.name, **await self.message(visit, spec, spec.question)}

    async def perform(self, work: Work, spec: AgentNode) -> Then:
        seen, state = work.visit, work.visit.change.state
        request = from_json(CreateRunRequest, seen.request)
        request.mode = spec.mode
        if spec.HasField("output_schema"):
            request.output_schema.CopyFrom(spec.output_schema)
        if state.HasField("unattended"):
            request.unattended.CopyFrom(state.unattended)
        validate(request)
        owner = await work.attempt.owner()
        pinned = Chosen.pinned_by(seen.plan, seen.node.id) if seen.node.id in seen.plan.children else None
        record = await seen.peers.planner.for_agent(
            owner, state.run.id, request, seen.plan.program.lender_id, pinned
        )
        if record.HasField("agent"):
            task = record.agent.task
            task.agent.tools[:] = granted(task.agent, seen.node)
            if FETCH_URL in map(name_key, task.agent.tools):
                given = addresses_in(spec.question) | await addresses_given_to(seen.change)
                task.given_addresses[:] = sorted(given)
        return lambda visit: self.consult(visit, spec, record)
