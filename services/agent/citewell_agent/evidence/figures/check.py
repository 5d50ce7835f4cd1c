"""Checks the numbers and dates of an answer's claims against their sources."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import localcontext
from functools import cache

from citewell.v1.evidence_pb2 import Calculation, EvidenceFinding, Support
from citewell.v1.sources_pb2 import Source
from citewell_agent.citing.metadata import ADDRESS_KEY
from citewell_agent.evidence.claims import Claim
from citewell_agent.evidence.figures.exemptions import is_claim, only_claims, without_dates
from citewell_agent.evidence.figures.facts import Facts
from citewell_agent.evidence.figures.numbers import PRECISION, Number, numbers_in
from citewell_agent.evidence.quotations import Words


@dataclass
class CheckedFigures:
    supports: list[Support] = field(default_factory=list)
    calculations: list[Calculation] = field(default_factory=list)
    findings: list[EvidenceFinding] = field(default_factory=list)
    contradiction: Support | None = None  # where a source has another value for the same thing


class FigureChecker:
    """Checks one answer. `given` is what the asker said, and today's date."""

    def __init__(self, sources: Sequence[Source], given: str) -> None:
        by_number = {source.number: source for source in sources}
        self._facts = cache(lambda number, metadata: Facts(by_number[number], metadata))
        self._asked = Facts(Source(text=given))
        self._asked_words = Words(given)

    def check(self, claim: Claim) -> CheckedFigures:
        checked = CheckedFigures()
        text = only_claims(claim.text)
        words = Words(claim.text)
        with localcontext(prec=PRECISION):
            facts = [self._facts(each.number, self._metadata_meant(each, words)) for each in claim.scope]
            for number in numbers_in(text):
                if not is_claim(text, number):
                    continue
                supports = [_support(number, facts)]
                if number.parts and not supports[0]:
                    supports = [_support(part, facts) for part in number.parts]
                if all(supports):
                    checked.supports += filter(None, supports)
                elif not self._asked.support_for(number):
                    finding = EvidenceFinding(
                        code="unsupported_number",
                        message=f"{text[number.start : number.end]} is in no cited source.",
                        start=claim.start + number.start,
                        end=claim.start + number.end,
                    )
                    checked.findings.append(finding)
        for support in checked.supports:
            support.start += claim.start
            support.end += claim.start
        return checked

    def _metadata_meant(self, source: Source, sentence: Words) -> tuple[str, ...]:
        return tuple(
            value
            for key, value in sorted(source.metadata.items())
            if key != ADDRESS_KEY and any(map(str.isalnum, key))
            if sentence.place_of(key)
            or self._asked_words.place_of(key)
            or (" " in value and sentence.place_of(value))
        )


def _support(number: Number, facts: list[Facts]) -> Support | None:
    return next(filter(None, (each.support_for(number) for each in facts)), None)


def without_figures(text: str) -> str:
    """Blank the numbers and dates, with their scales and currencies."""
    characters = list(without_dates(text))
    for number in numbers_in("".join(characters)):
        characters[number.start : number.end] = "\0" * (number.end - number.start)
    return "".join(characters)
