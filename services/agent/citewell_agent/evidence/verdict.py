"""Draws the verdict from what the check has found."""

from citewell.v1.evidence_pb2 import (
    CHECK_METHOD_NONE,
    STATEMENT_STATUS_SUPPORTED,
    VERDICT_DEGRADED,
    VERDICT_NOT_APPLICABLE,
    VERDICT_VERIFIED,
    Evidence,
)

# Evidence travels in a run's last event, which must stay small.
MAX_LISTED = 500


def conclude(evidence: Evidence) -> None:
    """Set the verdict, and put the lists into the output's order."""
    if evidence.findings:
        evidence.verdict = VERDICT_DEGRADED
    elif evidence.statements:
        evidence.verdict = VERDICT_VERIFIED
    else:
        evidence.verdict = VERDICT_NOT_APPLICABLE
    _limit_statements(evidence)
    for spans in (evidence.findings, evidence.supports, evidence.calculations, evidence.statements):
        spans.sort(key=lambda span: span.start)
        del spans[MAX_LISTED:]


def _limit_statements(evidence: Evidence) -> None:
    """Count the statements that don't fit the list. Doubtful ones come first, since they are to be marked."""
    evidence.statements.sort(key=lambda each: (each.status == STATEMENT_STATUS_SUPPORTED, each.start))
    for statement in evidence.statements[MAX_LISTED:]:
        if statement.status == STATEMENT_STATUS_SUPPORTED:
            evidence.unlisted_statements.supported += 1
        elif statement.method == CHECK_METHOD_NONE:
            evidence.unlisted_statements.unchecked += 1
        else:
            evidence.unlisted_statements.doubtful += 1
    del evidence.statements[MAX_LISTED:]
