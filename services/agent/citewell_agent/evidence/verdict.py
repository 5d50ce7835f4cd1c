"""Draws the verdict from what the check has found."""

from citewell.v1.evidence_pb2 import (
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
    for spans in (evidence.findings, evidence.supports, evidence.calculations, evidence.statements):
        spans.sort(key=lambda span: span.start)
        del spans[MAX_LISTED:]
