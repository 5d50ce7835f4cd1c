from collections.abc import Iterator
from typing import Any

from citewell.codec import from_json
from citewell.v1.agents_pb2 import Agent
from citewell.v1.nodes_pb2 import ModelNode
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell.v1.sources_pb2 import Source
from citewell.values import packed
from citewell_common.evidence import tool_source
from citewell_workflow.engine.nodes.consulting import Consulting, one_prompt
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.sources import number_sources, sources_numbered


class Model(Consulting[ModelNode]):
    def problems(self, spec: ModelNode, body: Body) -> Iterator[str]:
        yield from super().problems(spec, body)
        if spec.strict and not spec.sources:
            yield "strict needs sources to check the reply against"

    async def request(self, visit: Visit, spec: ModelNode) -> dict[str, Any]:
        request = {
            "model": spec.name,
            "instructions": await visit.text(spec.instructions),
            **await self.message(visit, spec, spec.prompt),
        }
        if spec.sources:
            results = await visit.value(spec.sources, dict)
            request["sources"] = {name: _reference_to(results[name]) for name in sorted(results)}
        return request

    async def begin(self, visit: Visit, spec: ModelNode) -> None:
        request = visit.request
        agent = Agent(
            model=request.pop("model"),
            instructions=request.pop("instructions"),
            output_schema=spec.output_schema if spec.HasField("output_schema") else None,
            strict=spec.strict,
            judge_model=spec.judge_model,
            guards=spec.guards,
        )
        sources = await _as_sources(visit, request.pop("sources", {}))
        record = one_prompt(visit, agent, from_json(CreateRunRequest, request))
        record.agent.task.sources.extend(sources)
        await self.consult(visit, spec, record)


def _reference_to(result: Any) -> list[int] | str:
    """Return the numbers of the sources that a search or query gave, or the text of any other result."""
    items = result if isinstance(result, list) else [result]
    if all(_is_source(item) for item in items):
        return [item["number"] for item in items]
    return result if isinstance(result, str) else packed(result).text


def _is_source(item: object) -> bool:
    if not (isinstance(item, dict) and isinstance(item.get("number"), int)):
        return False
    return "source_hash" in item or item.keys() >= {"columns", "rows", "warnings"}


async def _as_sources(visit: Visit, references: dict[str, list[int] | str]) -> list[Source]:
    sources: list[Source] = []
    for name, reference in references.items():
        if isinstance(reference, str):
            sources.append(tool_source(name, reference, visit.change.owner))
            await number_sources(visit.change, sources[-1:])
        else:
            sources += await sources_numbered(visit.change, reference)
    by_number = {source.number: source for source in sources}
    return [by_number[number] for number in sorted(by_number)]
