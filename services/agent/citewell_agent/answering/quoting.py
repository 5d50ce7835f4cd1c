"""The classic mode's step when there is no model."""

import re
from collections.abc import Sequence

from citewell.errors import FailedPrecondition
from citewell.v1.evidence_pb2 import CHECK_METHOD_MATCH, STATEMENT_STATUS_SUPPORTED, Evidence, Statement
from citewell.v1.runs_pb2 import Usage
from citewell.v1.sources_pb2 import Citation, Source
from citewell_agent.answering.extractive import quoted_answer, quoted_span
from citewell_agent.answering.queries import untranslated_warning
from citewell_agent.answering.querying import SheetContext
from citewell_agent.answering.step import Step
from citewell_agent.evidence.merging import blanked
from citewell_agent.evidence.verdict import conclude
from citewell_agent.subjects.inquiries import Inquiry
from citewell_common.internal.v1.steps_pb2 import Answer, StepResult
from citewell_common.markers import find_markers

# A paragraph, or an item of a list.
_BLOCK = re.compile(r"[^\n]+(?:\n(?!- )[^\n]+)*")


async def answer_by_quoting(step: Step, context: SheetContext, inquiry: Inquiry | None) -> StepResult:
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
    return await deliver_quotations(step, text, citations, context.sources)


async def deliver_quotations(
    step: Step, text: str, citations: Sequence[Citation], sources: Sequence[Source]
) -> StepResult:
    """Deliver an answer that Citewell copied from the sources. What has no marker is its own remark."""
    step.say(text)
    by_number = {citation.number: citation for citation in citations}
    texts = {source.number: source.text for source in sources}
    evidence = Evidence(not_covered=not citations)
    quotations = list(blanked(text))
    for block in _BLOCK.finditer(text):
        if cited := [by_number[number] for number, _ in find_markers(block[0]) if number in by_number]:
            evidence.statements.append(_copied_statement(block, cited[0], texts[cited[0].number]))
            quotations[block.start() : block.end()] = block[0]
    # A copy can't be unfaithful, so the check only finds the places of its numbers and quotations.
    checked = await step.check("".join(quotations), sources, step.task.question, shown=text)
    evidence.supports.extend(checked.supports)
    conclude(evidence)
    return StepResult(text=text, usage=Usage(), answer=Answer(citations=citations, evidence=evidence))


def _copied_statement(block: re.Match[str], citation: Citation, source_text: str) -> Statement:
    source_start, source_end = quoted_span(citation, source_text)
    return Statement(
        start=block.start(),
        end=block.end(),
        status=STATEMENT_STATUS_SUPPORTED,
        method=CHECK_METHOD_MATCH,
        source=citation.number,
        source_hash=citation.source_hash,
        source_start=source_start,
        source_end=source_end,
    )
