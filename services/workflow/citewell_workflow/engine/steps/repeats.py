"""When a model's call gets the result of an identical earlier one, and is not made again."""

import json
from copy import deepcopy

from citewell.v1.approvals_pb2 import APPROVAL_STATUS_REJECTED
from citewell_common.internal.v1.calls_pb2 import Call, Function, Outcome
from citewell_common.internal.v1.journal_pb2 import AgentRecord, StepRecord
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step

# Any other read asks another system, a database or a person, and the reply may have changed.
_READS_INSIDE = ("search", "list_files", "read_document", "describe_tables", "recall", "think", "plan")


def link_repeat(step: Step, agent: AgentRecord, lead: AgentRecord) -> None:
    """Note the step that a new call repeats: the latest write, or a read since then.

    `lead` is the agent itself, or for a sub-task the agent that set it. Its sub-tasks share their writes.
    """
    tool = step.record.tool
    call = tool.call
    if call.function.stateful:
        agent.reads.clear()
    elif call.function.read_only or call.problem:
        first = agent.reads.setdefault(call.fingerprint, step.number)
        tool.repeats = first if first != step.number else 0
    elif lead.writes.get(call.fingerprint) == max(lead.writes.values(), default=0):
        tool.repeats = lead.writes[call.fingerprint]
    else:
        lead.writes[call.fingerprint] = step.number
        agent.reads.clear()  # their results may be out of date


async def earlier_outcome(change: Change, step: Step) -> Outcome | None:
    """Return the outcome that stands in for the call, or None if the call is to be made."""
    if not step.record.tool.repeats:
        return None
    [earlier] = await change.steps.get(step.record.tool.repeats)
    if _is_made_again(step.record.tool.call, earlier.record):
        return None
    if earlier.is_open:
        outcome = Outcome(text="Another step is making this same call.")
    else:
        outcome = deepcopy(earlier.record.outcome)
    outcome.repeated = outcome.nothing_new = True
    return outcome


def _is_made_again(call: Call, earlier: StepRecord) -> bool:
    if call.problem or any(each.status == APPROVAL_STATUS_REJECTED for each in earlier.approvals):
        return False
    if earlier.tool.call.problem or json.loads(earlier.tool.call.arguments) != json.loads(call.arguments):
        return True  # it was not made, or a person changed its arguments
    if _is_read_outside(call.function):
        return True
    return earlier.outcome.failed and call.function.repeatable and not earlier.approvals


def _is_read_outside(function: Function) -> bool:
    return function.read_only and (bool(function.tool_id) or function.tool not in _READS_INSIDE)
