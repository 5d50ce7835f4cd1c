"""Puts a run's evidence into words, for the terminal and for exports."""

from bisect import bisect_right
from dataclasses import dataclass

from citewell.v1.evidence_pb2 import (
    CHECK_METHOD_NONE,
    STATEMENT_STATUS_CONTRADICTED,
    STATEMENT_STATUS_SUPPORTED,
    Evidence,
    EvidenceFinding,
    Statement,
)
from citewell.v1.sources_pb2 import Source
from citewell.values import unpacked


@dataclass(frozen=True)
class Doubt:
    """A statement that isn't supported, and why."""

    statement: Statement
    reasons: list[str]


def summary_of(evidence: Evidence) -> str:
    """Such as "5 of 6 statements match the sources". It is empty if the evidence lists no statement."""
    unlisted = evidence.unlisted_statements
    total = len(evidence.statements) + unlisted.supported + unlisted.doubtful + unlisted.unchecked
    supported = [each for each in evidence.statements if each.status == STATEMENT_STATUS_SUPPORTED]
    matching = len(supported) + unlisted.supported
    if not total:
        return ""
    noun = "statement" if total == 1 else "statements"
    verb = "matches" if 1 in (total, matching) else "match"
    return f"{matching} of {total} {noun} {verb} the sources"


def doubts_in(evidence: Evidence) -> tuple[list[Doubt], list[str]]:
    """Return the doubtful statements, and the messages of the findings that are about none of them."""
    doubts = [Doubt(each, []) for each in evidence.statements if each.status != STATEMENT_STATUS_SUPPORTED]
    starts = [doubt.statement.start for doubt in doubts]
    judges_reasons = {finding.start: finding.message for finding in evidence.judgement.findings}
    others = []
    for finding in evidence.findings:
        index = bisect_right(starts, finding.start) - 1
        if index < 0 or not _is_within(finding, doubts[index].statement):
            others.append(finding.message)
        elif finding.code == "unsupported_sentence" and judges_reasons.get(finding.start):
            doubts[index].reasons.append(f"The judge doubts it: {judges_reasons[finding.start]}")
        elif finding.code != "contradicted_statement":  # the status says as much
            doubts[index].reasons.append(finding.message)
    for doubt in doubts:
        if doubt.statement.status == STATEMENT_STATUS_CONTRADICTED or not doubt.reasons:
            doubt.reasons.insert(0, standing_of(doubt.statement))
    return doubts, others


def standing_of(statement: Statement) -> str:
    """Say how a statement stands to the sources."""
    source = f"source [{statement.source}]" if statement.source else "a source"
    if statement.status == STATEMENT_STATUS_SUPPORTED:
        return f"It matches {source}."
    if statement.status == STATEMENT_STATUS_CONTRADICTED:
        return f"It differs from {source}."
    if statement.method == CHECK_METHOD_NONE:
        return "It could not be compared with the sources."
    return "It was not found in the sources."


def words_behind(statement: Statement, source: Source) -> str:
    """Return the words, or the row of a result, that support or contradict a statement, or come closest."""
    if statement.HasField("row") and statement.row < len(source.result.rows):
        cells = zip(source.result.columns, unpacked(source.result.rows[statement.row]), strict=True)
        return ", ".join(f"{column}: {cell}" for column, cell in cells if cell is not None)
    if source.HasField("value"):  # a metric
        return source.text
    return source.text[statement.source_start : statement.source_end]


def _is_within(finding: EvidenceFinding, statement: Statement) -> bool:
    return finding.end > 0 and finding.start < statement.end
