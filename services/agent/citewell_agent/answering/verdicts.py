"""What becomes of an answer once it has been checked."""

from collections.abc import Collection, Sequence

from citewell.v1.evidence_pb2 import Evidence, EvidenceFinding
from citewell.v1.runs_pb2 import SPEAKER_USER
from citewell_agent.answering.prompt import todays_date
from citewell_agent.answering.step import Step
from citewell_common.evidence import withheld
from citewell_common.internal.v1.steps_pb2 import Answer, StepResult, Task

_REWRITE = """\
That answer failed a check against the sources, and was not shown:
{}
Write it again. State only what the sources say, and cite them. Quote only their exact words, and use only \
numbers that they have. If they don't hold the answer, say so."""
_MAX_COMPLAINTS = 30


def given_in(task: Task) -> str:
    """Return what the asker has said, and today's date. The model didn't invent their numbers."""
    earlier = [said.text for said in task.history.messages[-20:] if said.speaker == SPEAKER_USER]
    return "\n".join([*earlier, task.question, todays_date(task)])


def enforce_strictness(step: Step, result: StepResult, draft: str, *, forgiven: Collection[str] = ()) -> None:
    """Have a strict agent's faulty answer rewritten once, and then withhold it.

    Findings whose codes are `forgiven` only degrade the answer.
    """
    evidence = result.answer.evidence
    faults = [finding for finding in evidence.findings if finding.code not in forgiven]
    if not (step.is_strict and faults):
        return
    was_rewritten = any(each.result.memo.draft for each in step.rounds)
    # A rewrite can't mend a judge that has failed.
    if was_rewritten or not result.model or evidence.judgement.HasField("error"):
        _withhold(result, faults)
        return
    result.memo.complaint = _REWRITE.format("\n".join(_complaints(faults, evidence)))
    result.memo.draft = draft
    result.text = ""
    result.ClearField("answer")


def _withhold(result: StepResult, faults: Sequence[EvidenceFinding]) -> None:
    result.text, evidence = withheld(faults)
    if result.answer.evidence.HasField("judgement"):
        evidence.judgement.CopyFrom(result.answer.evidence.judgement)
        evidence.judgement.ClearField("findings")  # they repeat the draft
    result.answer.CopyFrom(Answer(evidence=evidence))


def _complaints(faults: Sequence[EvidenceFinding], evidence: Evidence) -> list[str]:
    """Tell the model which words each finding is about, and the judge's reasons."""
    reasons = {finding.start: finding.message for finding in evidence.judgement.findings}
    lines = []
    for fault in faults[:_MAX_COMPLAINTS]:
        line = fault.message if fault.text in fault.message else f"“{fault.text}”: {fault.message}"
        reason = reasons.get(fault.start, "") if fault.code == "unsupported_sentence" else ""
        lines.append(f"- {line} {reason}".rstrip())
    return lines
