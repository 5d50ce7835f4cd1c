"""Checks each statement of an answer against the sources of its run."""

import logging
import re
from collections.abc import Iterable, Sequence

from citewell.v1.evidence_pb2 import (
    STATEMENT_STATUS_SUPPORTED,
    VERDICT_DEGRADED,
    Evidence,
    EvidenceFinding,
)
from citewell.v1.sources_pb2 import SOURCE_KIND_ATTACHMENT, Source
from citewell_agent.evidence.blanking import blanked, without_code, without_struck_text_and_marks
from citewell_agent.evidence.claims import find_claims
from citewell_agent.evidence.figures.check import FigureChecker
from citewell_agent.evidence.markers import Markers
from citewell_agent.evidence.models import LanguageModels
from citewell_agent.evidence.quotations import QuotationChecker
from citewell_agent.evidence.statements import StatementChecker
from citewell_agent.evidence.verdict import conclude
from citewell_agent.evidence.wording.check import WordingChecker
from citewell_common.text import cut

_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]{1,2000}\)")
_FINDING_CHARACTERS = 200

log = logging.getLogger(__name__)


def check(
    answer: str,
    sources: Iterable[Source],
    given: str = "",
    *,
    shown: str | None = None,
    models: LanguageModels | None = None,
) -> Evidence:
    """Return the evidence for an answer. If the check itself breaks, the answer is not verified.

    `given` is what the asker said. `shown` is the output, if parts of it are blanked out in `answer`.
    With no models, the answer is taken to be in English, and a reworded statement stays unchecked.
    """
    try:
        evidence = _evidence_for(answer, list(sources), given, models)
    except Exception:  # the run may have made its writes already, so it must not lose its answer
        log.exception("the evidence check failed")
        failure = EvidenceFinding(code="check_failed", message="The answer could not be checked.")
        return Evidence(verdict=VERDICT_DEGRADED, findings=[failure])
    conclude(evidence)
    for finding in evidence.findings:
        finding.text = cut((shown or answer)[finding.start : finding.end], _FINDING_CHARACTERS)
    return evidence


def _evidence_for(
    answer: str, sources: Sequence[Source], given: str, models: LanguageModels | None
) -> Evidence:
    prose = blanked(without_struck_text_and_marks(without_code(answer)), _LINK_TARGET)
    markers = Markers(answer, sources)
    quotations = QuotationChecker(answer, prose, sources, given)
    found = find_claims(prose, markers, quotations.spans)
    statements = StatementChecker(
        {source.number: source for source in sources},
        quotations,
        FigureChecker(sources, given, found.claims),
        WordingChecker(found.claims, given, models),
    )
    evidence = Evidence(findings=markers.unknown(), not_covered=found.is_not_covered)
    statements.check(found.claims, evidence)
    if not markers.cited and _needs_citation(evidence, sources):
        evidence.findings.insert(
            0, EvidenceFinding(code="nothing_cited", message="The answer cites no source.")
        )
    return evidence


def _needs_citation(evidence: Evidence, sources: Sequence[Source]) -> bool:
    """Say whether anything rests on more than the asker's own files, whose origin they know."""
    attached = {source.number for source in sources if source.kind == SOURCE_KIND_ATTACHMENT}
    return any(
        statement.status != STATEMENT_STATUS_SUPPORTED or statement.source not in attached
        for statement in evidence.statements
    )
