"""What stands for a summary when there is no model: the first sentence of each section."""

import math
from collections.abc import Sequence
from itertools import groupby

from citewell.v1.runs_pb2 import RunEvent, Sources
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.extractive import quoted_openings
from citewell_agent.answering.quoting import deliver_quotations
from citewell_agent.answering.step import Step
from citewell_agent.citing.snapshots import Snapshots, as_sources
from citewell_agent.whole.outline import Passages
from citewell_agent.whole.reader import DocumentReader
from citewell_agent.whole.subject import Extract
from citewell_common.internal.v1.steps_pb2 import StepResult

_MAX_OPENINGS = 24  # about two screens


async def quote_openings(
    step: Step, reader: DocumentReader, snapshots: Snapshots, extracts: Sequence[Extract]
) -> StepResult:
    sources: list[Source] = []
    for extract in extracts:
        openings = _openings(extract.passages)
        stride = math.ceil(len(openings) / max(1, _MAX_OPENINGS // len(extracts)))
        sources += as_sources(await reader.read_outlined(extract.outline, openings[::stride]))
        if stride > 1:
            counts = f"{len(openings[::stride])} of the {len(openings)} sections"
            step.outbox.notify("document_partly_read", f"Only {counts} of {extract.outline.path} are quoted.")
    for number, source in enumerate(sources, 1):
        source.number = number
    await snapshots.keep(step.caller, sources)
    step.outbox.add(RunEvent(sources=Sources(sources=sources)))

    text, citations = quoted_openings(sources)
    return await deliver_quotations(step, text, citations, sources)


def _openings(passages: Passages) -> Passages:
    """Return the first passage of each section. Without sections, each passage stands for one."""
    firsts = [next(section) for _, section in groupby(passages, lambda passage: tuple(passage.headings))]
    return firsts if len(firsts) > 1 else passages
