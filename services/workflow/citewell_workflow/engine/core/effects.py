"""A write is journaled before it starts, and never repeated behind a person's back."""

from citewell.v1.approvals_pb2 import APPROVAL_KIND_UNKNOWN_OUTCOME, Approval
from citewell_workflow.journal.asking import ask
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import QUEUED, SUCCEEDED

_CUT_OFF = (
    "The call to {} was cut off, and may or may not have taken effect. Please check. "
    "Approve to make it again, reject to give it up, or answer with its result."
)


def idempotency_key(run_id: str, step: Step) -> str:
    return step.record.effect.idempotency_key or f"{run_id}-{step.number}"


async def begin_write(about: Approval, change: Change, step: Step) -> bool:
    """Whether the write may be made, which it may not if an earlier attempt got this far."""
    if step.record.effect.began:
        question = Approval(kind=APPROVAL_KIND_UNKNOWN_OUTCOME, prompt=_CUT_OFF.format(about.tool))
        question.MergeFrom(about)
        ask(change, step, question)
        return False
    step.record.effect.began = True
    return True


async def has_write_in_doubt(change: Change, step: Step) -> bool:
    """Among its parts, and theirs."""
    for part in await change.steps.parts(step):
        if part.status not in (QUEUED, SUCCEEDED) and (
            part.record.effect.began or await has_write_in_doubt(change, part)
        ):
            return True
    return False
