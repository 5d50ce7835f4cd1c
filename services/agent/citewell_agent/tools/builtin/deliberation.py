"""`think`, `plan` and `ask_user`, with which a model works out what to do."""

from typing import Any

from citewell.v1.approvals_pb2 import APPROVAL_KIND_QUESTION, Approval
from citewell.v1.runs_pb2 import (
    STEP_STATUS_QUEUED,
    STEP_STATUS_RUNNING,
    STEP_STATUS_SUCCEEDED,
    Plan,
    PlanItem,
    RunEvent,
)
from citewell_agent.tools.builtin.definition import Builtin, saying, text
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.calls_pb2 import CallContext, MakeCallResponse
from citewell_common.text import printable

_STATUSES = {"todo": STEP_STATUS_QUEUED, "doing": STEP_STATUS_RUNNING, "done": STEP_STATUS_SUCCEEDED}
_ITEM = {
    "type": "object",
    "properties": {
        "title": text("What to do.", maxLength=300),
        "status": {"type": "string", "enum": list(_STATUSES)},
    },
    "required": ["title"],
}


async def _think(caller: Caller, context: CallContext, arguments: dict[str, Any]) -> MakeCallResponse:
    return saying("Noted.", reasoning=printable(arguments["reasoning"]))


async def _plan(caller: Caller, context: CallContext, arguments: dict[str, Any]) -> MakeCallResponse:
    items = [
        PlanItem(number=number, title=printable(item["title"]), status=_STATUSES[item.get("status", "todo")])
        for number, item in enumerate(arguments["items"], 1)
    ]
    reply = saying("The user can see the plan.")
    reply.events.append(RunEvent(plan_updated=Plan(items=items)))
    return reply


async def _ask(caller: Caller, context: CallContext, arguments: dict[str, Any]) -> MakeCallResponse:
    return MakeCallResponse(
        approval=Approval(kind=APPROVAL_KIND_QUESTION, prompt=printable(arguments["question"]))
    )


THINK = Builtin(
    "think",
    "Reason about a hard step before you take it. It gives no new information.",
    {"reasoning": text("Your reasoning.")},
    {},
    _think,
)
PLAN = Builtin(
    "plan",
    "Show the user your plan for a task of several steps. Give all of it again when it changes.",
    {"items": {"type": "array", "items": _ITEM, "maxItems": 20}},
    {},
    _plan,
)
ASK_USER = Builtin(
    "ask_user",
    "Ask the user something that only they can know, and wait for the answer.",
    {"question": text("One short question.", minLength=1, maxLength=2000)},
    {},
    _ask,
)
