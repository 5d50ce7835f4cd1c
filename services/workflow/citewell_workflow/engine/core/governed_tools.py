"""Tools are not pinned, so a governed run holds each to the approval that it had when it was signed off."""

from citewell.v1.levels_pb2 import LEVEL_GOVERNED
from citewell.v1.tools_pb2 import APPROVAL_POLICY_ASK, APPROVAL_POLICY_NONE, APPROVAL_POLICY_REVIEW
from citewell_common.internal.v1.calls_pb2 import Function
from citewell_common.resources.table import name_key
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step

_STRICTNESS = [APPROVAL_POLICY_NONE, APPROVAL_POLICY_REVIEW, APPROVAL_POLICY_ASK].index


def hold_to_sign_off(change: Change, caller: Step, function: Function) -> None:
    """Whoever starts an unattended run has approved its tools in advance."""
    if not function.tool_id or change.state.HasField("unattended"):
        return
    for record in (step.record for step in (caller, *change.steps.ancestors(caller))):
        for release in (record.agent.task.release, record.graph.release, record.graph.chat.release):
            if release.level == LEVEL_GOVERNED:
                unasked = {each.name: each.approval for each in release.unasked_tools}
                signed_off = unasked.get(name_key(function.tool), APPROVAL_POLICY_ASK)
                function.approval = max(function.approval, signed_off, key=_STRICTNESS)
