"""The end of research: what the model writes its report from, and what is added to the report."""

from collections.abc import Mapping, Sequence

from citewell.v1.sources_pb2 import Citation, Source
from citewell_agent.answering.prompt import HOW_TO_CITE, joined, quoted
from citewell_agent.answering.tokens import fitted, tokens_in
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.presentation import present_sources
from citewell_agent.context.selection import first_that_fit
from citewell_common.internal.v1.steps_pb2 import Round
from citewell_common.markers import find_markers
from citewell_common.text import markdown_text

HOW_TO_REPORT = f"""\
Write a report that answers the question from the findings and numbered sources that come with it, \
in the language of the question. Start with the answer, and say what is still open. {HOW_TO_CITE} \
Write no list of references: one is added for you."""
_UNFINISHED = "This was not finished."


def material(investigated: Round, sources: Mapping[int, Source], room: int) -> str:
    """The findings, and as many sources as fit, beginning with those that the findings cite."""
    notes = [
        f"{job.subtask.investigation.title}\n{('' if outcome.failed else outcome.text) or _UNFINISHED}"
        for job, outcome in zip(investigated.result.jobs, investigated.outcomes, strict=True)
    ]
    findings = joined(quoted("findings", note) for note in fitted(notes, room // 2))
    cited = {number for number, _ in find_markers(findings)}
    cited_first = sorted(sources.values(), key=lambda source: (source.number not in cited, source.number))
    shown = first_that_fit(cited_first, ContextBudget(tokens=None, room=room - tokens_in(findings)))
    return joined([present_sources(shown), findings])


def reference_list(citations: Sequence[Citation]) -> str:
    """In Markdown, with each document once."""
    by_document: dict[tuple[str, str], list[Citation]] = {}
    for citation in citations:
        by_document.setdefault((citation.collection, citation.document), []).append(citation)
    lines = []
    for (_, document), its in by_document.items():
        name = document if its[0].title in ("", document) else f"{its[0].title} ({document})"
        lines.append(f"- {' '.join(f'[{citation.number}]' for citation in its)} {markdown_text(name)}")
    return "\n".join(["## References\n", *lines]) if lines else ""
