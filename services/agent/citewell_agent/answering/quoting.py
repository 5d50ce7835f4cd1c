"""The classic mode's step when there is no model."""

from citewell.errors import FailedPrecondition
from citewell.v1.runs_pb2 import Usage
from citewell_agent.answering.extractive import quoted_answer
from citewell_agent.answering.queries import untranslated_warning
from citewell_agent.answering.querying import SheetContext
from citewell_agent.answering.step import Step
from citewell_agent.answering.verdicts import held_to_account
from citewell_agent.evidence.check import check
from citewell_agent.subjects.inquiries import Inquiry
from citewell_common.internal.v1.steps_pb2 import Answer, StepResult


def answer_by_quoting(step: Step, context: SheetContext, inquiry: Inquiry | None) -> StepResult:
    task = step.task
    if task.in_workflow and not task.agent.collections:
        raise FailedPrecondition("it needs a model; name one, or add one with `default: true`")
    if task.agent.HasField("output_schema") or task.attachments:
        raise FailedPrecondition("attachments and output_schema need a model; add one with `default: true`")
    if context.corrected_query:
        step.outbox.notify("typos_corrected", f"Searched for: {context.corrected_query}")
    subject = inquiry.subject if inquiry else ""
    text, citations = quoted_answer(
        context.corrected_query or f"{subject} {task.question}",
        context.sources,
        context.tables,
        subject=subject if inquiry and inquiry.interpretation.is_certain else "",
        warning=untranslated_warning(inquiry),
    )
    step.say(text)
    answer = Answer(citations=citations, evidence=check(text, context.sources, task.question))
    return held_to_account(step, StepResult(text=text, usage=Usage(), answer=answer), text)
