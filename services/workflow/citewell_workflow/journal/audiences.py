"""Removes from a run, or from one of its requests, what its audience has no right to."""

from citewell.v1.approvals_pb2 import Approval
from citewell.v1.runs_pb2 import Run
from citewell.v1.sources_pb2 import SOURCE_KIND_TOOL
from citewell_common.evidence import operand_hashes, remove_calculations, remove_judges_words
from citewell_common.resources.changes import only

_TERMS = [
    *("id", "run_id", "step", "kind", "status", "create_time", "due_time", "requester", "workflow", "node"),
    *("approvers", "required", "all", "escalated_to", "decisions", "stranded", "reassigned_by"),
]


def terms_of(approval: Approval) -> Approval:
    """Return who is asked and who has decided, without anything that was said."""
    terms: Approval = only(approval, _TERMS)
    for decision in terms.decisions:
        decision.ClearField("comment")
    return terms


def hide_tool_results(run: Run) -> None:
    """A widget's visitor owns the run, but gets of a tool's result only what the answer says."""
    public_hashes = set()
    for citation in run.citations:
        if citation.kind == SOURCE_KIND_TOOL:
            citation.quote = ""
            citation.quote_start = citation.quote_end = 0  # or a later read would fill the quote in again
        else:
            public_hashes.add(citation.source_hash)
    # Only a citation tells a source's kind, so a source that isn't cited may be a tool's result too.
    remove_calculations(run.evidence, operand_hashes(run.evidence) - public_hashes)
    remove_judges_words(run.evidence)


def hide_sources(run: Run) -> None:
    """Those who are notified of a run may have no right to any of its sources."""
    run.ClearField("citations")
    remove_calculations(run.evidence, operand_hashes(run.evidence))
    remove_judges_words(run.evidence)
