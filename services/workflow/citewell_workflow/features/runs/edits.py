"""Edits that a person makes to a call's arguments as they approve it."""

import json
from uuid import uuid4

from citewell.errors import InvalidArgument, PermissionDenied
from citewell.v1.json_pb2 import Json
from citewell.values import unpacked
from citewell_workflow.journal.asking import has_fixed_arguments
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step


def edit_arguments(change: Change, step: Step, arguments: Json) -> dict[str, str]:
    """Put the arguments in the step's request, and return the details of the edit for the audit log."""
    approval = step.record.approvals[-1]
    if not approval.HasField("arguments"):
        raise InvalidArgument("the run's request has no arguments to change")
    if _canonical(arguments) == _canonical(approval.arguments):
        return {}
    if has_fixed_arguments(change, step):
        raise PermissionDenied(
            "the call's arguments can't be edited, because the workflow computed them or they follow a "
            "sign-off; approve the call as it is, or reject it"
        )
    details = {"arguments_before": approval.arguments.text, "arguments_after": arguments.text}
    approval.arguments.CopyFrom(arguments)
    # A server that has seen the old key would take the edited call for the one that was cut off.
    step.record.effect.idempotency_key = str(uuid4())
    return details


def _canonical(value: Json) -> str:
    return json.dumps(unpacked(value), sort_keys=True)
