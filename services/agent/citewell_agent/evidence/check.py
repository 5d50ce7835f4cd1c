"""Checks an answer's markers, quotations and numbers against its sources. It needs no model."""

import logging
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from decimal import localcontext
from functools import cache, cached_property

from citewell.v1.evidence_pb2 import VERDICT_DEGRADED, VERDICT_VERIFIED, Evidence, EvidenceFinding, Support
from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, SOURCE_KIND_QUERY, Source
from citewell_agent.citing.metadata import ADDRESS_KEY
from citewell_agent.evidence.blanking import without_code, without_struck_text_and_marks
from citewell_agent.evidence.figures.exemptions import is_claim, only_claims
from citewell_agent.evidence.figures.facts import Facts
from citewell_agent.evidence.figures.numbers import PRECISION, Number, numbers_in
from citewell_agent.evidence.models import LanguageModels
from citewell_agent.evidence.quotations import Words, quotations_in
from citewell_common.markers import marker_spans
from citewell_common.text import cut

_MOST_KEPT = 500  # of the findings, and of the supports
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"(\s*:)?|[\[\],]')
_SENTENCE_END = re.compile(r"[.!?。！？][\"”’)*_]*(?: ?\[[\d,;– -]+\])*(?=\s|$)|\n")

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
    """
    try:
        with localcontext(prec=PRECISION):
            return _evidence_for(answer, sources, given, shown)
    except Exception:  # the run may have made its writes already, so it must not lose its answer
        log.exception("the evidence check failed")
        failure = EvidenceFinding(code="check_failed", message="The answer could not be checked.")
        return Evidence(verdict=VERDICT_DEGRADED, findings=[failure])


def _evidence_for(answer: str, sources: Iterable[Source], given: str, shown: str | None) -> Evidence:
    work = _Check(answer, {source.number: source for source in sources}, given)
    results = [*work.markers(), *work.quotations(), *work.numbers()]
    findings = [each for each in results if isinstance(each, EvidenceFinding)]
    for finding in findings:
        finding.text = cut((shown or answer)[finding.start : finding.end], 200)
    return concluded(
        findings, [each for each in results if isinstance(each, Support)], cites=bool(work.cited)
    )


def concluded(findings: Iterable[EvidenceFinding], supports: Iterable[Support], *, cites: bool) -> Evidence:
    uncited = [EvidenceFinding(code="nothing_cited", message="The answer cites no source.")] * (not cites)
    found = [*uncited, *sorted(findings, key=lambda each: each.start)]
    return Evidence(
        verdict=VERDICT_DEGRADED if found else VERDICT_VERIFIED,
        findings=found[:_MOST_KEPT],
        supports=sorted(supports, key=lambda each: each.start)[:_MOST_KEPT],
    )


def values_only(json_text: str) -> str:
    """With its keys and punctuation blanked out, so that a list is no marker and a string no quotation."""

    def blank(match: re.Match[str]) -> str:
        if match[1] is None or match[2]:
            return "\n" * len(match[0])
        return " " + re.sub(r"\\[nrt]", "  ", match[1]).replace('\\"', ' "').replace(' " ', '"  ') + " "

    return _JSON_STRING.sub(blank, json_text)


class _Check:
    def __init__(self, answer: str, sources: Mapping[int, Source], given: str) -> None:
        self._answer = answer
        self._sources = sources
        self._given = given
        self._prose = without_struck_text_and_marks(without_code(answer))
        self._markers = list(marker_spans(answer))
        self._known = [(start, number) for number, start, _ in self._markers if number in sources]
        self.cited = list(dict.fromkeys(number for _, number in self._known))
        self._quoted: set[int] = set()  # the places that a quotation has borne out
        self._facts = cache(lambda number, metadata_values: Facts(sources[number], metadata_values))
        self._words = cache(lambda number: Words(sources[number].text))
        self._words_between = cache(lambda start, end: Words(answer[start:end]))
        self._asked_words = Words(given)

    def markers(self) -> Iterator[EvidenceFinding]:
        for number, start, end in self._markers:
            if number not in self._sources:
                message = f"[{number}] is no source that this run retrieved."
                yield EvidenceFinding(code="unknown_source", message=message, start=start, end=end)

    def quotations(self) -> Iterator[EvidenceFinding | Support]:
        for start, end in quotations_in(self._prose):
            quotation, meant = self._answer[start:end], self._meant_at(start, end)
            places = ((number, self._words(number).place_of(quotation)) for number in meant)
            number, place = next((pair for pair in places if pair[1]), (0, None))
            is_name = not place and bool(self._names_and_question.place_of(quotation))
            # A bare number must still be checked as one, since the "12" of a header's "12:00" is no amount.
            if place or (is_name and any(map(str.isalpha, quotation))):
                self._quoted.update(range(start, end))
            if place:
                source = {"source": number, "source_hash": self._sources[number].source_hash}
                yield Support(start=start, end=end, source_start=place[0], source_end=place[1], **source)  # type: ignore[arg-type]
            elif not is_name:
                where = " or ".join(f"[{number}]" for number in meant[:5]) or "a cited source"
                message = f"“{cut(quotation, 100)}” is not in {where}."
                yield EvidenceFinding(code="unsupported_quote", message=message, start=start, end=end)

    def numbers(self) -> Iterator[EvidenceFinding | Support]:
        kinds = SOURCE_KIND_QUERY, SOURCE_KIND_METRIC
        calculated = [number for number, source in self._sources.items() if source.kind in kinds]
        for number in claimed_numbers(self._prose):
            candidates = list(
                dict.fromkeys([*self._meant_at(number.start, number.end), *self.cited, *calculated])
            )
            supports = [self._support(number, candidates)]
            if number.parts and not supports[0]:
                supports = [self._support(part, candidates) for part in number.parts]
            if all(supports):
                yield from filter(None, supports)
            elif number.start not in self._quoted and not self._asked.support_for(number):
                message = f"{self._answer[number.start : number.end]} is in no cited source."
                yield EvidenceFinding(
                    code="unsupported_number", message=message, start=number.start, end=number.end
                )

    def _support(self, number: Number, candidates: list[int]) -> Support | None:
        facts = (self._facts(each, self._metadata_meant(self._sources[each], number)) for each in candidates)
        return next(filter(None, (each.support_for(number) for each in facts)), None)

    def _metadata_meant(self, source: Source, number: Number) -> tuple[str, ...]:
        """Return the values that the number's sentence is about. `position: 30` bears out no "30 days".

        The sentence or the question names the key, or the sentence repeats a value of several words.
        """
        if not source.metadata:
            return ()
        sentence = self._words_between(*_around(self._sentence_ends, number.start, number.end))
        return tuple(
            value
            for key, value in sorted(source.metadata.items())
            if key != ADDRESS_KEY and any(map(str.isalnum, key))  # an address's digits are no amounts
            if sentence.place_of(key)
            or self._asked_words.place_of(key)
            or (" " in value and sentence.place_of(value))
        )

    def _meant_at(self, start: int, end: int) -> list[int]:
        """The sources that its sentence cites; with none, its paragraph; with none, the whole answer."""
        for ends in (self._sentence_ends, self._paragraph_ends):
            first, last = _around(ends, start, end)
            inside = self._known[bisect_left(self._known, (first, 0)) : bisect_left(self._known, (last, 0))]
            if inside:
                inside.sort(key=lambda marker: (marker[0] < start, abs(marker[0] - start)))
                return list(dict.fromkeys(number for _, number in inside))
        return self.cited

    @cached_property
    def _sentence_ends(self) -> list[int]:
        return [0, *(match.end() for match in _SENTENCE_END.finditer(self._answer)), len(self._answer)]

    @cached_property
    def _paragraph_ends(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\n\s*\n", self._answer)), len(self._answer)]

    @cached_property
    def _asked(self) -> Facts:
        return Facts(Source(text=self._given))

    @cached_property
    def _names_and_question(self) -> Words:
        names = (name for each in self._sources.values() for name in _labels_of(each))
        return Words("\n".join([self._given, *names]))


def _around(ends: list[int], start: int, end: int) -> tuple[int, int]:
    """Return the bounds of the sentence or paragraph that holds a span, given where each one ends."""
    return ends[bisect_right(ends, start) - 1], ends[min(bisect_left(ends, end), len(ends) - 1)]


def _labels_of(source: Source) -> list[str]:
    """Return what the model was told about a source besides its text."""
    labels = [source.title, source.document, *source.headings]
    labels += (f"{key}: {value}" for key, value in source.metadata.items())
    if source.HasField("modified_time"):
        labels.append(f"Modified: {source.modified_time.ToDatetime():%Y-%m-%d %H:%M} UTC")
    return labels


def claimed_numbers(prose: str) -> list[Number]:
    text = only_claims(prose)
    return [number for number in numbers_in(text) if is_claim(text, number)]
