import hashlib
from collections.abc import Iterator
from typing import Any

from citewell.errors import FailedPrecondition, InvalidArgument, error_for
from citewell.v1.fields_pb2 import FIELD_TYPE_FILE
from citewell.v1.nodes_pb2 import CodeNode
from citewell.values import unpacked
from citewell_common.internal.v1.journal_pb2 import CodeRecord, StepRecord
from citewell_common.schemas import mismatch, schema_problems
from citewell_workflow.engine.visits.types import Effect
from citewell_workflow.engine.visits.visit import Visit
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.state import as_object, json_or_text
from citewell_workflow.journal.step import Step

_MAX_FILES = 100


class Code(Effect[CodeNode]):
    is_timed = False  # the sandbox keeps the time, from when the node has the kernel
    max_timeout_seconds = 1800

    def problems(self, spec: CodeNode, body: Body) -> Iterator[str]:
        if spec.HasField("output_schema"):
            yield from schema_problems(unpacked(spec.output_schema), "output_schema")
            if spec.as_text:
                yield "as_text and output_schema don't go together"

    async def request(self, visit: Visit, spec: CodeNode) -> dict[str, Any]:
        state = as_object(await visit.change.entries.get(visit.graph.scopes, None))
        files = await visit.value(spec.files) if spec.files else await _given_to_the_run(visit)
        files = [each for each in (files if isinstance(files, list) else [files]) if each is not None]
        if len(files) > _MAX_FILES or not all(isinstance(each, str) and len(each) == 36 for each in files):
            raise InvalidArgument(f"files must be the id of an attachment, or a list of up to {_MAX_FILES}")
        return {
            "python_sha256": hashlib.sha256(spec.python.encode()).hexdigest(),
            "state_sha256": hashlib.sha256(state.encode()).hexdigest(),
            "files": list(dict.fromkeys(files)),
        }

    async def begin(self, visit: Visit, spec: CodeNode) -> None:
        code = CodeRecord(
            python=spec.python,
            attachments=visit.request["files"],
            scopes=visit.graph.scopes,
            state_tick=visit.record.begin_tick,
            seconds=visit.node.timeout_seconds,
            wants_value=(bool(spec.save_as) and not spec.as_text) or spec.HasField("output_schema"),
        )
        await visit.start_part(StepRecord(code=code))

    async def part_ended(self, visit: Visit, spec: CodeNode, part: Step) -> None:
        if part.record.outcome.failed:
            return await visit.fail(error_for(part.record.error_status, part.record.code.error))
        outcome = part.record.outcome
        result = outcome.text if spec.as_text else json_or_text(outcome.value.text)
        if spec.HasField("output_schema") and (problem := mismatch(unpacked(spec.output_schema), result)):
            raise FailedPrecondition(f"the result doesn't fit output_schema: {problem}")
        await visit.finish(result)


async def _given_to_the_run(visit: Visit) -> list[Any]:
    inputs = [field.name for field in visit.plan.inputs if field.type == FIELD_TYPE_FILE]
    values = await visit.change.entries.get(visit.graph.scopes, inputs)
    message = visit.change.steps[visit.graph.home].record.graph.chat
    return [*(json_or_text(values[name].decode()) for name in inputs), *message.attachments]
