"""What becomes of an answer once it has been checked."""

from collections.abc import Sequence
from functools import partial

from citewell.v1.evidence_pb2 import VERDICT_WITHHELD, Evidence
from citewell.v1.runs_pb2 import SPEAKER_USER
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.prompt import todays_date
from citewell_agent.answering.step import Step
from citewell_agent.evidence.judge import judged
from citewell_common.evidence import withheld
from citewell_common.internal.v1.steps_pb2 import Answer, StepResult, Task

_REWRITE = """\
That answer failed a check against the sources, and was not shown:
{}
Write it again. Cite the sources, quote only their exact words, and use only numbers that they have."""


def given_in(task: Task) -> str:
    """Return what the asker has said, and today's date. The model didn't invent their numbers."""
    earlier = [said.text for said in task.history.messages[-20:] if said.speaker == SPEAKER_USER]
    return "\n".join([*earlier, task.question, todays_date(task)])


def held_to_account(
    step: Step, result: StepResult, draft: str, *, forgiven: Sequence[str] = ()
) -> StepResult:
    """A strict agent's answer that fails gets one rewrite, and is then withheld."""
    faults = [each for each in result.answer.evidence.findings if each.code not in forgiven]
    if not (step.is_strict and faults):
        return result
    if any(each.result.memo.draft for each in step.rounds) or not result.model:
        result.text, evidence = withheld(faults)
        result.answer.CopyFrom(Answer(evidence=evidence))
    else:
        result.ClearField("answer")
        result.text, result.memo.draft = "", draft
        result.memo.complaint = _REWRITE.format("\n".join(f"- {each.message}" for each in faults[:30]))
    return result


async def add_judgement(step: Step, result: StepResult, sources: Sequence[Source]) -> None:
    evidence: Evidence = result.answer.evidence
    if (
        (name := step.task.agent.judge_model)
        and result.answer.HasField("evidence")
        and evidence.verdict != VERDICT_WITHHELD
    ):
        by_number = {source.number: source for source in sources}
        judgement, usage = await judged(
            name,
            partial(step.open_model, name),
            step.guards,
            step.budget,
            result.text,
            by_number,
            todays_date(step.task),
        )
        evidence.judgement.CopyFrom(judgement)
        if usage:
            result.answer.judge_usage.CopyFrom(usage)
