"""Checks one claim after another, and adds each to the evidence as a statement."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from citewell.v1.evidence_pb2 import (
    CHECK_METHOD_FIGURES,
    CHECK_METHOD_MATCH,
    CHECK_METHOD_NONE,
    STATEMENT_STATUS_CONTRADICTED,
    STATEMENT_STATUS_SUPPORTED,
    STATEMENT_STATUS_UNSUPPORTED,
    CheckMethod,
    Evidence,
    EvidenceFinding,
    StatementStatus,
    Support,
)
from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_TOOL, Source
from citewell_agent.evidence.claims import Claim, ClaimKind
from citewell_agent.evidence.figures.check import CheckedFigures, FigureChecker
from citewell_agent.evidence.quotations import QuotationChecker
from citewell_agent.evidence.wording.assessment import Assessment
from citewell_agent.evidence.wording.check import WordingChecker
from citewell_agent.evidence.wording.excerpts import Excerpt

_YEAR = re.compile(r"(?:FY ?)?(?:19|20)\d\d")


@dataclass(frozen=True)
class StatementChecker:
    sources: Mapping[int, Source]
    quotations: QuotationChecker
    figures: FigureChecker
    wording: WordingChecker

    def check(self, claims: Sequence[Claim], evidence: Evidence) -> None:
        has_reasons = any(claim.kind == ClaimKind.STATEMENT for claim in claims)
        for claim in claims:
            if claim.kind in (ClaimKind.STATEMENT, ClaimKind.TITLE):
                self._check_claim(claim, evidence)
                continue
            # A bare "Yes" that can't be checked leaves the verdict to the sentences that explain it.
            assessment = self.wording.assess_reply(claim)
            if assessment.method != CHECK_METHOD_NONE or not has_reasons:
                _add_assessed(claim, assessment, _place_of(assessment.excerpt), evidence)

    def _check_claim(self, claim: Claim, evidence: Evidence) -> None:
        quotations = self.quotations.check(claim)
        figures = self.figures.check(replace(claim, text=quotations.unquoted))
        supports = [*quotations.supports, *figures.supports]
        findings = [*quotations.findings, *figures.findings]
        evidence.supports.extend(supports)
        evidence.calculations.extend(figures.calculations)
        evidence.findings.extend(findings)
        add = partial(_add_statement, evidence, claim)
        if figures.contradiction:
            add(STATEMENT_STATUS_CONTRADICTED, CHECK_METHOD_FIGURES, figures.contradiction)
        elif findings:
            add(
                STATEMENT_STATUS_UNSUPPORTED,
                CHECK_METHOD_FIGURES,
                _place_of(self.wording.compare(claim).closest),
            )
        elif quotations.are_all_that_it_says and supports:
            add(STATEMENT_STATUS_SUPPORTED, CHECK_METHOD_MATCH, supports[0])
        elif claim.kind == ClaimKind.STATEMENT:
            self._check_wording(claim, figures, evidence)
        elif contradiction := self.wording.contradiction_of_title(claim):
            _add_assessed(claim, contradiction, _place_of(contradiction.excerpt), evidence)
        elif supports:
            add(STATEMENT_STATUS_SUPPORTED, CHECK_METHOD_FIGURES, supports[0])

    def _check_wording(self, claim: Claim, figures: CheckedFigures, evidence: Evidence) -> None:
        operands = [operand for calculation in figures.calculations for operand in calculation.operands]
        in_data = [*filter(self._is_in_data, figures.supports), *operands]
        comparison = self.wording.compare(claim, figures=len(figures.supports) + len(figures.calculations))
        assessment = self.wording.assess(comparison, rests_on_data=bool(in_data))
        place = _place_of(assessment.excerpt)
        if assessment.status == STATEMENT_STATUS_SUPPORTED:
            cells = [each for each in in_data if not self._is_year(each)]
            place = _best_place(place, comparison.aligned, cells, figures.supports)
        _add_assessed(claim, assessment, place, evidence)

    def _is_year(self, support: Support) -> bool:
        return bool(
            _YEAR.fullmatch(self.sources[support.source].text, support.source_start, support.source_end)
        )

    def _is_in_data(self, support: Support) -> bool:
        source = self.sources[support.source]
        if support.HasField("row") or source.kind in (SOURCE_KIND_METRIC, SOURCE_KIND_TOOL):
            return True
        line_start = source.text.rfind("\n", 0, support.source_start) + 1
        return source.text.startswith("|", line_start)


def _best_place(
    place: Support | None, aligned: Sequence[Excerpt], cells: Sequence[Support], supports: Sequence[Support]
) -> Support | None:
    """Prefer the cell of a figure, and else take in the aligned sentences that adjoin the closest one."""
    if cells or not place:
        return next(iter([*cells, *supports]), None)
    for excerpt in sorted(aligned, key=lambda excerpt: abs(excerpt.start - place.source_start)):
        gap = excerpt.source.text[min(excerpt.end, place.source_end) : max(excerpt.start, place.source_start)]
        adjoins = excerpt.source.number == place.source and not gap.strip()
        if adjoins and excerpt.is_prose and place.source_end:
            place.source_start = min(place.source_start, excerpt.start)
            place.source_end = max(place.source_end, excerpt.end)
    return place


def _place_of(excerpt: Excerpt | None) -> Support | None:
    if excerpt is None:
        return None
    place = Support(source=excerpt.source.number, source_hash=excerpt.source.source_hash)
    if excerpt.row is None:
        place.source_start = excerpt.start
        place.source_end = excerpt.end
    else:
        place.row = excerpt.row
        place.column = 0
    return place


def _add_assessed(claim: Claim, assessment: Assessment, place: Support | None, evidence: Evidence) -> None:
    _add_statement(evidence, claim, assessment.status, assessment.method, place)
    if assessment.status != STATEMENT_STATUS_SUPPORTED:
        evidence.findings.append(_finding(claim, assessment))


def _add_statement(
    evidence: Evidence,
    claim: Claim,
    status: "StatementStatus.ValueType",
    method: "CheckMethod.ValueType",
    place: Support | None,
) -> None:
    statement = evidence.statements.add(start=claim.start, end=claim.end, status=status, method=method)
    if place is None:
        return
    statement.source = place.source
    statement.source_hash = place.source_hash
    statement.source_start = place.source_start
    statement.source_end = place.source_end
    if place.HasField("row"):
        statement.row = place.row
        statement.column = place.column


def _finding(claim: Claim, assessment: Assessment) -> EvidenceFinding:
    if assessment.status == STATEMENT_STATUS_CONTRADICTED:
        code = "contradicted_statement"
    elif assessment.method == CHECK_METHOD_NONE:
        code = "unchecked_statement"
    else:
        code = "unsupported_statement"
    return EvidenceFinding(code=code, message=assessment.reason, start=claim.start, end=claim.end)
