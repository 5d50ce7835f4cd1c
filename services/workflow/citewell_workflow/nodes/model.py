from typing import Any

from citewell.codec import from_json
from citewell.v1.agents_pb2 import Agent
from citewell.v1.nodes_pb2 import ModelNode
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell_workflow.nodes.consulting import Consulting, one_prompt
from citewell_workflow.nodes.visit import Visit


class Model(Consulting[ModelNode]):
    async def request(self, visit: Visit, spec: ModelNode) -> dict[str, Any]:
        instructions = await visit.text(spec.instructions)
        return {
            "model": spec.name,
            "instructions": instructions,
            **await self.message(visit, spec, spec.prompt),
        }

    async def begin(self, visit: Visit, spec: ModelNode) -> None:
        request = visit.request
        schema = spec.output_schema if spec.HasField("output_schema") else None
        agent = Agent(
            model=request.pop("model"), instructions=request.pop("instructions"), output_schema=schema
        )
        await self.consult(visit, spec, one_prompt(visit, agent, from_json(CreateRunRequest, request)))
