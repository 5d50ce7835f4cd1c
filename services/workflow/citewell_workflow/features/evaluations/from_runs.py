"""A test case made from a run: it expects what a good run gave, or the absence of what was complained of."""

from collections.abc import Iterator

from citewell.errors import FailedPrecondition
from citewell.v1.evidence_pb2 import VERDICT_NOT_APPLICABLE, VERDICT_VERIFIED
from citewell.v1.json_pb2 import Json
from citewell.v1.runs_pb2 import RATING_BAD, Feedback, Run
from citewell.v1.test_sets_pb2 import Recorded, TestCase
from citewell.values import packed
from citewell_common.text import cut
from citewell_workflow.engine.core.writes import reaches_outside
from citewell_workflow.engine.nodes.table import NODE_TYPES
from citewell_workflow.features.runs.past import Past
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import FAILED, SUCCEEDED

_MOST_EXPECTED, _CHARACTERS = 20, 4000


def case_from(past: Past, run: Run, feedback: Feedback, *, is_own: bool) -> TestCase:
    """`run` has the citations that the caller may read.

    Of another's run, only the question or inputs are taken.
    """
    case, first = TestCase(from_run=run.id), past.first_step(run.id)
    if first.agent.task.attachments or first.graph.chat.attachments:
        raise FailedPrecondition("its question came with attachments, which a test case can't hold")
    if run.agent:
        case.question = run.question
        if is_own and (history := first.agent.task.history).messages:
            case.history.messages.extend(history.messages)
            for message in case.history.messages:
                message.ClearField("attachments")
    else:
        case.inputs.CopyFrom(first.graph.inputs)
    if is_own:
        case.recordings.extend(each for step in past.walk(lambda _: True) for each in _recorded(past, step))
    case.MergeFrom(_complaint(run, feedback) if feedback.rating == RATING_BAD else _expectation(past, run))
    return case


def _complaint(run: Run, feedback: Feedback) -> TestCase:
    complaint = f"\nThe complaint was: {feedback.comment}" * bool(feedback.comment)
    return TestCase(
        judge=(
            f"It is free of the fault of this earlier output, which was rated bad:\n"
            f"{cut(run.output, _CHARACTERS)}{complaint}"
        )
    )


def _expectation(past: Past, run: Run) -> TestCase:
    verdict = run.evidence.verdict
    case = TestCase(verdict=verdict) if verdict in (VERDICT_VERIFIED, VERDICT_NOT_APPLICABLE) else TestCase()
    case.expected_sources.extend(
        list(dict.fromkeys(each.document for each in run.citations))[:_MOST_EXPECTED]
    )
    if not past.state.needs_check:  # no model wrote it, so it should come out the same
        case.expected_text.extend(filter(str.strip, [run.output[:_CHARACTERS]]))
        value = run.structured_output.text
        case.assertion = f"run.structured_output == {value}" if 0 < len(value) < _CHARACTERS else ""
        case.assertion = case.assertion or "run.status == 'succeeded'"
        return case
    facts = dict.fromkeys(run.output[each.start : each.end] for each in run.evidence.supports)
    case.expected_text.extend(list(facts)[:_MOST_EXPECTED])
    if not facts:
        case.judge = f"It says in substance the same as this:\n{cut(run.output, _CHARACTERS)}"
    return case


def _recorded(past: Past, step: Step) -> Iterator[Recorded]:
    record, failed = step.record, step.status == FAILED
    if step.status not in (SUCCEEDED, FAILED):
        return
    call = record.tool.call
    if step.kind == "tool" and reaches_outside(call.function) and not call.problem:
        arguments, result = Json(text=call.arguments), packed(record.outcome.text)
        yield Recorded(tool=call.function.offer.name, arguments=arguments, result=result, failed=failed)
    elif step.kind == "node" and NODE_TYPES[record.node.kind].is_recorded:
        yield Recorded(
            node=record.node.id,
            arguments=record.node.input,
            result=packed(record.outcome.text) if failed else past.recording(step).value,
            failed=failed,
            exit="" if failed else record.node.exit,
        )
