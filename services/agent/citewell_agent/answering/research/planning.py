"""The start of research: a question back to the person, or a plan."""

from dataclasses import dataclass
from typing import Any

from citewell.errors import InvalidArgument
from citewell.v1.runs_pb2 import STEP_STATUS_QUEUED, Plan, PlanItem
from citewell_agent.replies import json_in
from citewell_common.text import cut, printable

_MOST_STEPS = {"simple": 2, "moderate": 4, "complex": 6}
_MAX_STEP_CHARACTERS = 500
_MAX_QUESTION_CHARACTERS = 2000

HOW_TO_PLAN = """\
Plan the research for the user's last message; don't answer it. Assess it as "simple" (at most 2 steps), \
"moderate" (at most 4) or "complex" (at most 6). Each step is one concrete thing to search for, \
makes sense by itself, and needs no other step's result. Write in the user's language. Reply with JSON only:
{"complexity": "simple", "steps": ["..."]}"""
HOW_TO_CLARIFY = """\
Only if the message is so ambiguous that you can't tell what to look for, reply instead with:
{"question": "one short question for the user"}"""


@dataclass(frozen=True)
class Proposal:
    """With neither a question nor items, it is unusable."""

    question: str
    plan: Plan


def proposal_in(reply: str) -> Proposal:
    try:
        value = json_in(reply)[1]
    except InvalidArgument:
        value = None
    fields: dict[str, Any] = value if isinstance(value, dict) else {}
    steps, question = fields.get("steps"), fields.get("question")
    titles = list(dict.fromkeys(filter(None, map(_title_of, steps if isinstance(steps, list) else ()))))
    complexity = str(fields.get("complexity")).strip().lower()
    complexity = complexity if complexity in _MOST_STEPS else "moderate"
    asked = (
        cut(printable(question).strip(), _MAX_QUESTION_CHARACTERS)
        if isinstance(question, str) and not titles
        else ""
    )
    return Proposal(asked, plan_of(titles[: _MOST_STEPS[complexity]], complexity))


def plan_of(titles: list[str], complexity: str) -> Plan:
    items = (
        PlanItem(number=number, title=cut(title, _MAX_STEP_CHARACTERS), status=STEP_STATUS_QUEUED)
        for number, title in enumerate(titles, 1)
    )
    return Plan(items=items, complexity=complexity)


def _title_of(step: object) -> str:
    """Models like to make an object of each step."""
    parts = step.values() if isinstance(step, dict) else [step]
    return " ".join(printable(": ".join(part for part in parts if isinstance(part, str))).split())
