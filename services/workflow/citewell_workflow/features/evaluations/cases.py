"""What a test case must have."""

from collections.abc import Iterator

from citewell.errors import InvalidArgument
from citewell.v1.test_sets_pb2 import TestCase
from citewell.values import unpacked
from citewell_common.rpc.validation import validate
from citewell_common.text import cut
from citewell_workflow.formulas.expressions import expression

CHECKS = ("expected_text", "expected_sources", "assertion", "verdict", "judge")
MAX_CASES = 1000


def completed(case: TestCase, place: str, *, for_agent: bool) -> TestCase:
    """Gives it a name if it has none. `place` says where it stands, for the error."""
    try:
        validate(case)
        if problem := next(_problems(case, for_agent=for_agent), None):
            raise InvalidArgument(problem)
    except InvalidArgument as error:
        raise InvalidArgument(f"{place}: {error}") from None
    case.name = case.name.strip() or cut(" ".join((case.question or case.inputs.text or "{}").split()), 100)
    return case


def _problems(case: TestCase, *, for_agent: bool) -> Iterator[str]:
    if for_agent and not case.question.strip():
        yield "an agent's case needs a question"
    if for_agent and case.HasField("inputs"):
        yield "inputs are for a workflow; an agent gets a question"
    if not for_agent and (case.question or case.HasField("history")):
        yield "a workflow's case has inputs, and no question or history"
    if not isinstance(unpacked(case.inputs, "inputs"), dict | None):
        yield "inputs must be a JSON object"
    if not any(getattr(case, check) for check in CHECKS):
        yield f"it checks nothing; give it one of {', '.join(CHECKS)}"
    if not all(text.strip() for text in (*case.expected_text, *case.expected_sources)):
        yield "an expected text or source is blank, so it could never fail"
    if case.assertion:
        expression(case.assertion)
