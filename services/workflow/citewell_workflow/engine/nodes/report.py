from copy import deepcopy
from typing import Any

from citewell.codec import enum_name
from citewell.errors import FailedPrecondition, InvalidArgument, NotFound, OutOfRange, PermissionDenied
from citewell.v1.agents_pb2 import Agent
from citewell.v1.evidence_pb2 import Evidence, EvidenceFinding, Verdict
from citewell.v1.nodes_pb2 import ReportInput, ReportNode
from citewell.v1.runs_pb2 import CreateRunRequest, Notice, RunEvent
from citewell.v1.sources_pb2 import Source
from citewell.values import packed
from citewell_common.evidence import withheld
from citewell_common.internal.v1.data_pb2 import CalculateRequest
from citewell_common.internal.v1.steps_pb2 import Brief
from citewell_common.sources import withhold
from citewell_common.transient import as_transient_failure
from citewell_workflow.engine.nodes.consulting import one_prompt
from citewell_workflow.engine.nodes.query import calculated
from citewell_workflow.engine.visits.types import Effect, Then, Work
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.plan import metric_key
from citewell_workflow.journal.sources import announce_sources, sources_numbered
from citewell_workflow.journal.step import Step


class Report(Effect[ReportNode]):
    async def request(self, visit: Visit, spec: ReportNode) -> dict[str, Any]:
        return {
            "prompt": await visit.text(spec.prompt),
            "parameters": await visit.value(spec.parameters, dict) if spec.parameters else {},
            "sources": [
                _numbers_in(await visit.value(each.source), each) if each.source else []
                for each in spec.inputs
            ],
        }

    async def perform(self, work: Work, spec: ReportNode) -> Then:
        request, metrics, causes = work.visit.request, dict[int, Source](), dict[int, str]()
        outage = None
        for place, each in enumerate(spec.inputs):
            try:
                metrics |= {place: await _metric(work, each)} if each.metric else {}
            except (FailedPrecondition, InvalidArgument, NotFound, OutOfRange, PermissionDenied) as error:
                causes[place] = f": {error}"
                outage = outage or as_transient_failure(error)

        async def go_on(visit: Visit) -> None:
            if outage and visit.wait_out(outage):
                return None
            computed = deepcopy(metrics)
            await announce_sources(visit.change, visit.step, list(computed.values()))
            brief, faults = Brief(given=f"{spec.prompt}\n{packed(request['parameters']).text}"), []
            for place, each in enumerate(spec.inputs):
                sources = await sources_numbered(visit.change, request["sources"][place])
                sources += (
                    [computed[place]] if place in computed and computed[place].HasField("value") else []
                )
                brief.sources.extend(sources)
                message = f"{each.metric or each.source} has no value{causes.get(place, '')}."
                if not sources and each.optional:
                    brief.missing.append(each.metric or each.source)
                    visit.change.emit(
                        visit.step, RunEvent(notice=Notice(code="missing_value", message=message))
                    )
                elif not sources:
                    faults.append(EvidenceFinding(code="missing_value", message=message))
            if faults:
                return await _deliver(visit, *withheld(faults))
            withhold(brief.sources)
            record = one_prompt(visit, Agent(model=spec.model), CreateRunRequest(question=request["prompt"]))
            record.agent.task.brief.CopyFrom(brief)
            await visit.start_part(record)

        return go_on

    async def part_ended(self, visit: Visit, spec: ReportNode, part: Step) -> None:
        outcome = part.record.outcome
        await (visit.fail_like(part) if outcome.failed else _deliver(visit, outcome.text, outcome.evidence))


async def _metric(work: Work, wanted: ReportInput) -> Source:
    metric = work.visit.plan.program.metrics[metric_key(wanted)]
    return await calculated(
        work, CalculateRequest(metric=metric, parameters=packed(work.visit.request["parameters"]))
    )


async def _deliver(visit: Visit, text: str, evidence: Evidence) -> None:
    visit.say(text, evidence=evidence)
    await visit.finish({"text": text, "verdict": enum_name(Verdict, evidence.verdict)}, shown=text)


def _numbers_in(value: Any, wanted: ReportInput) -> list[int]:
    """A query that gave no rows has no value."""
    results = [each for each in (value if isinstance(value, list) else [value]) if each is not None]
    if not all(isinstance(each, dict) and isinstance(each.get("number"), int) for each in results):
        raise InvalidArgument(f"{wanted.source} must be the result of a query or search node")
    return [each["number"] for each in results if each.get("rows", True)]
