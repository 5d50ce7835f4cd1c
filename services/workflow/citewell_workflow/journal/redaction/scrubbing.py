"""Replaces copied text in steps and events with a notice. What happened, and who decided it, stays."""

from collections.abc import Collection
from typing import Any

from citewell.v1.approvals_pb2 import Approval
from citewell.v1.evidence_pb2 import Evidence
from citewell.v1.runs_pb2 import Run, RunEvent
from citewell.values import packed
from citewell_common.evidence import operand_hashes, remove_calculations
from citewell_common.internal.v1.journal_pb2 import StepRecord
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_workflow.journal.redaction.tracing import Copies

NOTICE = "(removed, since it came from a document that has been deleted)"
NOTICE_AS_JSON = packed(NOTICE).text


def scrub_input(record: StepRecord) -> None:
    _replace_json(record.node.input, "text")
    _replace_json(record.graph.inputs, "text")
    _replace_json(record.tool.call, "arguments")
    _replace(record.tool, "remark")
    for approval in record.approvals:
        _scrub_request(approval)
    scrub_question(record)


def scrub_question(record: StepRecord) -> None:
    """Remove an agent's question, which each of its parts may also have been given."""
    subtasks = [job.subtask for job in record.model.result.jobs]
    for task in (record.agent.task, record.graph.chat, *subtasks):
        _scrub_task(task)
    if record.tool.HasField("review"):
        record.tool.ClearField("review")


def scrub_result(record: StepRecord) -> None:
    _replace(record.outcome, "text")
    _replace(record.node, "text")
    _replace(record.code, "error")
    _replace_json(record.outcome.value, "text")
    _replace_json(record.graph.value, "text")


def calculates_from(record: StepRecord, hashes: Collection[str]) -> bool:
    """Say whether a calculation in the step's evidence repeats a number of one of these sources."""
    return any(operand_hashes(evidence).intersection(hashes) for evidence in _evidence_in(record))


def scrub_calculations(record: StepRecord, deleted_hashes: Collection[str]) -> None:
    for evidence in _evidence_in(record):
        remove_calculations(evidence, deleted_hashes)


def scrub_event(event: RunEvent, copies: Copies) -> None:
    if event.step in copies.inputs:
        _replace_json(event.tool_called, "arguments")
        for approval in (event.approval_requested, event.approval_updated, event.approval_decided):
            _scrub_request(approval)
    if event.step in copies.results:
        _replace(event.step_finished, "text")
        _replace(event.step_failed, "error")
        _replace(event.tool_finished, "result")
        _replace(event.code_output, "text")
    scrub_requests(event.run_waiting, copies)


def scrub_requests(run: Run, copies: Copies) -> None:
    for approval in run.approvals:
        if approval.step in copies.inputs:
            _scrub_request(approval)


def _evidence_in(record: StepRecord) -> list[Evidence]:
    return [record.outcome.evidence, record.node.evidence, record.model.result.answer.evidence]


def _scrub_task(task: Task) -> None:
    _replace(task, "question")
    _replace(task.agent, "instructions")
    _replace(task.brief, "given")
    for message in task.history.messages:
        _replace(message, "text")
    for source in task.sources:
        _replace(source, "text")
    if task.given_addresses:
        task.ClearField("given_addresses")


def _scrub_request(approval: Approval) -> None:
    _replace(approval, "prompt")
    _replace_json(approval.arguments, "text")
    for call in approval.calls:
        _replace(call, "tool")  # for an `http` node, it is the URL
        _replace_json(call.arguments, "text")
    if approval.choices:
        approval.choices[:] = [NOTICE]


def _replace(message: Any, field: str, notice: str = NOTICE) -> None:
    """An empty field is left alone, since setting it would also set the message that holds it."""
    if getattr(message, field):
        setattr(message, field, notice)


def _replace_json(message: Any, field: str) -> None:
    _replace(message, field, NOTICE_AS_JSON)
