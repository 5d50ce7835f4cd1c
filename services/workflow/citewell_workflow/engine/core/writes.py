"""Tells the steps that change something outside their run from those that only read."""

from citewell.values import unpacked
from citewell_common.internal.v1.calls_pb2 import Function
from citewell_common.web import SAFE_METHODS
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import SUCCEEDED

_STAY_INSIDE = (
    "search",
    "list_files",
    "read_document",
    "describe_tables",
    "query",
    "run_python",
    "think",
    "plan",
)


def reaches_outside(function: Function) -> bool:
    """Say whether a call leaves the run. Reading documents, and running code or a workflow, do not."""
    return not function.program_id if function.tool_id else function.tool not in _STAY_INSIDE


def may_write(function: Function) -> bool:
    return reaches_outside(function) and not function.read_only


def is_write(step: Step) -> bool:
    """Say whether the step is a call that may write, whatever came of it."""
    if step.kind == "tool":
        return may_write(step.record.tool.call.function)
    if step.record.node.kind != "http":
        return False
    request = unpacked(step.record.node.input)  # only a notice, if it quoted a deleted document
    return not (isinstance(request, dict) and request["method"] in SAFE_METHODS)


async def has_finished_write(change: Change, step: Step) -> bool:
    """Say whether a write has succeeded among the step's parts, or theirs."""
    for part in await change.steps.parts(step):
        if (part.status == SUCCEEDED and is_write(part)) or await has_finished_write(change, part):
            return True
    return False
