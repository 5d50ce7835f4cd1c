"""Checks a report. Its values are filled in from the sources, but the words around them are the model's."""

from collections.abc import Iterator, Mapping

from citewell.v1.evidence_pb2 import Evidence, EvidenceFinding
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.check import check
from citewell_agent.evidence.references import Report, fill_in
from citewell_agent.evidence.verdict import conclude

_TYPED = ("unsupported_number", "unsupported_quote")
_KEPT = ("check_failed", "nothing_cited", "unknown_source")


def filled_in(
    draft: str, sources: Mapping[int, Source], missing: list[str], given: str
) -> tuple[str, Evidence]:
    """Return the report, and the evidence for its values. `missing` names the inputs that have none."""
    report = fill_in(draft, sources, missing)
    evidence = report.evidence
    evidence.findings.extend(_typing_faults(report, given))
    for name in missing:
        evidence.findings.add(code="missing_value", message=f"{name} has no value.")
    conclude(evidence)
    return report.text, evidence


def _typing_faults(report: Report, given: str) -> Iterator[EvidenceFinding]:
    """Check against empty sources, since even a number that some source has may be the wrong one."""
    empty = [Source(number=number) for number in report.sources]
    for finding in check(report.typed, empty, given, shown=report.text).findings:
        if finding.code in _TYPED:
            finding.code = "typed_value"
            finding.message = f"{finding.text} was typed, and is no reference."
            yield finding
        elif finding.code in _KEPT:
            yield finding
