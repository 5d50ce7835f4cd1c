"""Makes a judge's opinions part of an answer's evidence."""

from collections.abc import Sequence
from dataclasses import dataclass

from citewell.v1.evidence_pb2 import (
    CHECK_METHOD_JUDGE,
    CHECK_METHOD_NONE,
    STATEMENT_STATUS_CONTRADICTED,
    STATEMENT_STATUS_SUPPORTED,
    STATEMENT_STATUS_UNSUPPORTED,
    Evidence,
    EvidenceFinding,
    Statement,
)
from citewell_agent.evidence.verdict import conclude
from citewell_common.text import cut

# The judge's own reason may repeat a source's words, so it is kept only in the judgement.
_REJECTED = "The judge found that this doesn't follow from the sources."


@dataclass(frozen=True)
class Opinion:
    is_supported: bool
    reason: str


def add_opinions(evidence: Evidence, output: str, opinions: Sequence[Opinion]) -> None:
    """There is an opinion for each statement. A yes settles only what nothing else could check."""
    for statement, opinion in zip(evidence.statements, opinions, strict=True):
        if not opinion.is_supported:
            reject(evidence, output, statement)
            evidence.judgement.findings.append(_rejection(statement, output, opinion.reason))
        elif statement.method == CHECK_METHOD_NONE:
            _clear_unchecked(evidence, statement)
            statement.status = STATEMENT_STATUS_SUPPORTED
            statement.method = CHECK_METHOD_JUDGE
    conclude(evidence)


def add_failure(evidence: Evidence, error: str) -> None:
    evidence.judgement.error = error
    evidence.findings.add(code="judge_failed", message="The judge gave no opinion.")
    conclude(evidence)


def reject(evidence: Evidence, output: str, statement: Statement) -> None:
    """A statement that a source contradicts keeps that status, which says more."""
    _clear_unchecked(evidence, statement)
    evidence.findings.append(_rejection(statement, output, _REJECTED))
    if statement.status != STATEMENT_STATUS_CONTRADICTED:
        statement.status = STATEMENT_STATUS_UNSUPPORTED
        statement.method = CHECK_METHOD_JUDGE


def _rejection(statement: Statement, output: str, message: str) -> EvidenceFinding:
    return EvidenceFinding(
        code="unsupported_sentence",
        message=message,
        start=statement.start,
        end=statement.end,
        text=cut(output[statement.start : statement.end], 200),
    )


def _clear_unchecked(evidence: Evidence, statement: Statement) -> None:
    for index, finding in reversed(list(enumerate(evidence.findings))):
        if finding.code == "unchecked_statement" and statement.start <= finding.start < statement.end:
            del evidence.findings[index]
