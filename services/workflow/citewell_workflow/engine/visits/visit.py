"""What a node's type has to work with, during one change to its run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Protocol

from citewell.errors import Cancelled, CitewellError, OutOfRange, ResourceExhausted, error_for
from citewell.v1.evidence_pb2 import VERDICT_WITHHELD, Evidence, EvidenceFinding
from citewell.v1.nodes_pb2 import Node
from citewell.v1.runs_pb2 import CreateRunRequest, RunEvent, StepFailed, StepFinished, TextDelta
from citewell.values import timestamp, unpacked
from citewell_common.auth.caller import Caller
from citewell_common.evidence import BETWEEN_PIECES
from citewell_common.identity import Identity
from citewell_common.internal.v1.calls_pb2 import Outcome, TransientFailure
from citewell_common.internal.v1.journal_pb2 import GraphRecord, NodeRecord, StepRecord
from citewell_common.internal.v1.steps_pb2 import RenderedTemplate
from citewell_common.rpc.stubs import CallStub, StepStub
from citewell_common.text import EVENT_CHARACTERS, cut
from citewell_common.transient import as_transient_failure
from citewell_common.web import Web
from citewell_workflow.engine.core.effects import has_write_in_doubt
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.engine.core.outages import reason_for_giving_up
from citewell_workflow.engine.core.writes import has_finished_write
from citewell_workflow.formulas.expressions import expression
from citewell_workflow.formulas.formula import Formula, FormulaError
from citewell_workflow.formulas.rendering import Rendering
from citewell_workflow.formulas.templates import template
from citewell_workflow.graphs.chosen import Chosen
from citewell_workflow.graphs.keys import overlap
from citewell_workflow.graphs.model_text import keys_with_model_text
from citewell_workflow.graphs.plan import Body, Plan, spec_of
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.checked import keep_evidence
from citewell_workflow.journal.entries import UNSAVED
from citewell_workflow.journal.programs import Programs
from citewell_workflow.journal.state import MAX_VALUE_BYTES, all_encoded, encoded, write
from citewell_workflow.journal.step import Step, from_now
from citewell_workflow.tables import DELEGATED

_MOST_FINDINGS = 100
_LONGEST_PAUSE_SECONDS = 3600
_JSON_NAMES = {bool: "true or false", list: "a list", dict: "an object"}


class AgentPlanner(Protocol):
    async def for_agent(
        self, caller: Caller, run_id: str, request: CreateRunRequest, lender_id: str, pinned: Chosen | None
    ) -> StepRecord:
        """Check a request to an agent, and return the step that will carry it out."""


@dataclass(frozen=True)
class Peers:
    identity: Identity
    agent: StepStub
    calls: CallStub
    web: Web
    programs: Programs
    planner: AgentPlanner


@dataclass(frozen=True)
class Visit:
    flow: Flow
    peers: Peers
    plan: Plan
    change: Change
    step: Step

    @property
    def record(self) -> NodeRecord:
        return self.step.record.node

    @property
    def node(self) -> Node:
        return self.plan.nodes[self.record.id]

    @property
    def spec(self) -> Any:
        return spec_of(self.node)

    @property
    def graph(self) -> GraphRecord:
        return self.change.steps[self.step.parent].record.graph

    @property
    def body(self) -> Body:
        return self.plan.bodies[self.graph.body]

    @property
    def request(self) -> Any:
        return unpacked(self.record.input)

    @property
    def speaks(self) -> bool:
        """Whether the node's workflow is the run's own, so that its text is the run's answer."""
        return not self.change.steps[self.graph.home].parent

    @property
    def deadline(self) -> datetime | None:
        return self.record.deadline.ToDatetime(UTC) if self.record.HasField("deadline") else None

    async def value(
        self,
        source: str,
        wanted: type = object,
        *,
        scopes: Sequence[int] = (),
        unsaved: Mapping[str, bytes] = {},
    ) -> Any:
        formula = expression(source)
        value = await self._evaluate(formula, scopes or self.graph.scopes, unsaved)
        if not isinstance(value, wanted):
            raise formula.failure(
                f"the result must be {_JSON_NAMES[wanted]}, not {cut(encoded(value).decode(), 80)}"
            )
        return value

    async def text(self, source: str, *, is_url: bool = False) -> str:
        return (
            str(await self._evaluate(template(source, is_url=is_url), self.graph.scopes, {}))
            if source
            else ""
        )

    def write(self, values: Mapping[str, bytes]) -> None:
        write(self.change, self.graph.scopes[0], self.step, values)

    def restart_clock(self, is_timed: bool) -> None:
        if is_timed and self.node.timeout_seconds:
            self.record.deadline.FromDatetime(from_now(self.node.timeout_seconds))

    async def start_part(self, record: StepRecord) -> None:
        self.change.move(self.step, DELEGATED, self.deadline)
        await self.flow.start(self.change, self.change.add(self.step, record))

    def announce(self, text: str) -> None:
        """Streams the start of a piece of the run's answer."""
        if self.speaks and (
            text := BETWEEN_PIECES * bool(self.change.steps[self.graph.home].record.graph.pieces) + text
        ):
            self.change.emit(self.step, RunEvent(answer_delta=TextDelta(text=text)))

    async def output_text(self, source: str) -> str:
        """Render the node's output, and note which of its values a model may have written."""
        if not source:
            return ""
        formula = template(source, traced=True)
        rendering: Rendering = await self._evaluate(formula, self.graph.scopes, {})
        self.record.template.CopyFrom(RenderedTemplate())
        for start, end, keys in rendering.values:
            from_model = self._may_be_from_model(formula.reads if keys is None else keys)
            self.record.template.values.add(start=start, end=end, from_model=from_model)
        return rendering.text

    def _may_be_from_model(self, keys: frozenset[str] | None) -> bool:
        if not self.change.state.needs_check:
            return False
        # A child workflow may have been given a model's text as any of its inputs.
        return overlap(keys, keys_with_model_text(self.plan) if self.speaks else None)

    def say(self, text: str, *, was_streamed: bool = False, evidence: Evidence | None = None) -> None:
        """Adds to the workflow's output. Text that comes with evidence is not checked again."""
        if evidence:
            self.record.evidence.CopyFrom(evidence)
            self.change.state.needs_check = True
            is_report_or_notice = self.record.kind == "report" or evidence.verdict == VERDICT_WITHHELD
            if is_report_or_notice and not self.speaks:
                self._note_findings(
                    EvidenceFinding(code=each.code, message=each.message) for each in evidence.findings
                )
        if text and not was_streamed:
            self.announce(text)
        self.give(text, self.change.steps[self.graph.home].record.graph)

    def _note_findings(self, findings: Iterable[EvidenceFinding]) -> None:
        """Keep findings for the check of the run's output."""
        noted = self.change.state.findings
        noted.extend(islice(findings, max(0, _MOST_FINDINGS - len(noted))))

    def give(self, text: str, graph: GraphRecord) -> None:
        graph.output_bytes += len(text.encode())
        if graph.output_bytes > MAX_VALUE_BYTES:
            raise OutOfRange(f"the output is larger than the limit of {MAX_VALUE_BYTES // 2**20} MB")
        if text:
            self.record.text = text
            graph.pieces.append(self.step.number)

    async def finish(
        self, result: object = None, exit_name: str = "", writes: Mapping[str, bytes] = {}, shown: str = ""
    ) -> None:
        """A node that has `save_as` has a result, which its event shows unless there is something else to."""
        if hasattr(self.spec, "save_as"):
            content = encoded(result)
            writes = {self.spec.save_as or UNSAVED: content}
            shown = shown or (
                result if isinstance(result, str) else content[: 4 * EVENT_CHARACTERS].decode(errors="ignore")
            )
        self.write(writes)
        self._note_findings(rejections_in(self.record.evidence))
        if self.record.evidence.verdict:
            keep_evidence(self.change, self.step, self.record.text or str(result), self.record.evidence)
        self.record.exit, shown = exit_name, cut(shown or self.record.text, EVENT_CHARACTERS)
        finished = StepFinished(text=shown, exit=exit_name, changed=filter(None, writes))
        self.change.emit(self.step, RunEvent(step_finished=finished))
        await self.flow.finish(self.change, self.step, Outcome(text=shown))

    def wait_out(self, failure: TransientFailure, subject: str = "") -> bool:
        """Have the node performed again later. Return False if it has waited long enough."""
        subject = subject or f"node {self.graph.program_id} {self.record.id}"
        return self.flow.outages.wait_out(self.change, self.step, subject, failure)

    async def wait_or_fail(self, error: CitewellError) -> None:
        """Wait for a failure of the node's own call to pass, unless its `retry` says what to do."""
        failure = as_transient_failure(error)
        if not failure or self.node.HasField("retry"):
            await self.fail(error)
        elif not self.wait_out(failure):
            await self.fail(type(error)(reason_for_giving_up(self.step, failure)))

    async def fail(self, error: CitewellError) -> None:
        """Tries again later, if the node's policy allows that and it could help."""
        retry, record = self.node.retry, self.record
        if record.failures + 1 >= retry.attempts or isinstance(error, FormulaError) or _is_final(error):
            return await self.give_up(error)
        if record.kind != "tool" and await has_write_in_doubt(
            self.change, self.step
        ):  # a tool's next call asks
            return await self.give_up(
                type(error)(f"{error}; it is not retried, since a write may have arrived")
            )
        if await has_finished_write(self.change, self.step):
            return await self.give_up(
                type(error)(f"{error}; it is not retried, since that would repeat a write")
            )
        pause = (retry.pause_seconds if retry.HasField("pause_seconds") else 1) * 2**record.failures
        record.failures, record.pausing = record.failures + 1, True
        await self.flow.stop_parts(self.change, self.step)
        retry_time = from_now(min(pause, _LONGEST_PAUSE_SECONDS))
        failed = StepFailed(error=str(error), will_retry=True, retry_time=timestamp(retry_time))
        self.change.emit(self.step, RunEvent(step_failed=failed))
        self.change.move(self.step, DELEGATED, retry_time)

    async def give_up(self, error: CitewellError) -> None:
        body = self.body
        if body.layout.leaving.get((body.place_of[self.record.id], "error")) and not _is_final(error):
            self.record.exit = "error"
            if name := self.node.save_error_as:
                self.write(all_encoded({name: {"message": str(error), "status": error.status_name()}}))
        self.change.emit(self.step, RunEvent(step_failed=StepFailed(error=str(error), exit=self.record.exit)))
        await self.flow.fail(self.change, self.step, error)

    async def fail_like(self, part: Step, where: str = "") -> None:
        cause = cut(where + part.record.outcome.text, EVENT_CHARACTERS)
        await self.fail(error_for(part.record.error_status or "failed_precondition", cause))

    async def _evaluate(self, formula: Formula, scopes: Sequence[int], unsaved: Mapping[str, bytes]) -> Any:
        state = await self.change.entries.get(scopes, formula.reads)
        state |= {
            key: value for key, value in unsaved.items() if formula.reads is None or key in formula.reads
        }
        return await formula.evaluate(state, self.change.state.facts.text)


def result_of(part: Step) -> Any:
    outcome = part.record.outcome
    return unpacked(outcome.value) if outcome.HasField("value") else outcome.text


def rejections_in(evidence: Evidence) -> list[EvidenceFinding]:
    """Return the findings of a judge."""
    return [finding for finding in evidence.findings if finding.code == "unsupported_sentence"]


def _is_final(error: CitewellError) -> bool:
    """A rejection and a limit end the run, whatever the nodes around them would do."""
    return isinstance(error, Cancelled | ResourceExhausted)
