"""What the nodes that consult an agent or a model have in common."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from citewell.codec import from_json
from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.v1.agents_pb2 import AGENT_MODE_CLASSIC, Agent
from citewell.v1.evidence_pb2 import VERDICT_DEGRADED, VERDICT_WITHHELD, Evidence
from citewell.v1.nodes_pb2 import AgentNode, ModelNode
from citewell.v1.runs_pb2 import CreateRunRequest
from citewell.values import unpacked
from citewell_common.internal.v1.journal_pb2 import AgentRecord, StepRecord
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.schemas import schema_problems
from citewell_workflow.engine.sign_offs.earlier import sign_offs_before
from citewell_workflow.engine.visits.types import Effect
from citewell_workflow.engine.visits.visit import Visit, rejections_in, result_of
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.step import Step

S = TypeVar("S", AgentNode, ModelNode)


class Consulting(Effect[S], Generic[S]):
    def problems(self, spec: S, body: Body) -> Iterator[str]:
        if spec.stream and any(node.HasField("map") for node in body.within):
            yield "stream can't be used in a map, whose items would be mixed up"
        if spec.HasField("output_schema"):
            yield from schema_problems(unpacked(spec.output_schema), "output_schema")

    async def message(self, visit: Visit, spec: S, question: str) -> dict[str, Any]:
        """In the fields of a request for a run."""
        files = await visit.value(spec.files) if spec.files else None
        history = await visit.value(spec.history) if spec.history else None
        message = {
            "question": await visit.text(question),
            "attachments": [files] if isinstance(files, str) else files,
            "history": {"messages": history},
        }
        if not from_json(CreateRunRequest, message).question.strip():
            raise InvalidArgument("it has nothing to ask: the text is blank")
        return message

    async def consult(self, visit: Visit, spec: S, record: StepRecord) -> None:
        if spec.stream and record.HasField("agent"):
            record.agent.speaks = visit.speaks
            visit.announce("")
        if record.agent.task.agent.tools:
            visit.record.follows_sign_off = bool(await sign_offs_before(visit))
        await visit.start_part(record)

    async def part_ended(self, visit: Visit, spec: S, part: Step) -> None:
        if part.record.outcome.failed:
            return await visit.fail_like(part)
        outcome = part.record.outcome
        if outcome.evidence.verdict == VERDICT_WITHHELD and not spec.stream:  # its notice is no result
            return await visit.fail(FailedPrecondition(outcome.text))
        evidence = outcome.evidence if _is_conclusive(outcome.evidence) else None
        if spec.stream:
            visit.say(outcome.text, was_streamed=part.kind == "agent", evidence=evidence)
        elif outcome.HasField(
            "value"
        ):  # its places are in the JSON, so only what the judge said carries over
            visit.record.evidence.findings.extend(rejections_in(outcome.evidence))
        elif evidence:
            visit.record.evidence.CopyFrom(evidence)
        await visit.finish(result_of(part))


def _is_conclusive(evidence: Evidence) -> bool:
    """Say whether a node's own check stands for the run.

    It doesn't if the node lacked the sources, as when its prompt has the hits of an earlier search as text.
    """
    if evidence.verdict != VERDICT_DEGRADED or evidence.HasField("judgement"):
        return bool(evidence.verdict)
    has_sources = any(statement.source for statement in evidence.statements)
    return has_sources and all(finding.code != "unknown_source" for finding in evidence.findings)


def one_prompt(visit: Visit, agent: Agent, message: CreateRunRequest) -> StepRecord:
    """An agent with nothing to search takes one call to its model."""
    agent.mode = AGENT_MODE_CLASSIC
    task = Task(
        run_id=visit.change.run.id,
        agent=agent,
        question=message.question,
        history=message.history,
        attachments=message.attachments,
        in_workflow=True,
    )
    return StepRecord(agent=AgentRecord(task=task))
