"""Finds the quotations in an answer, and their words in a source."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from citewell.v1.evidence_pb2 import EvidenceFinding, Support
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.blanking import without_struck_text_and_marks
from citewell_agent.evidence.claims import Claim
from citewell_agent.evidence.wording.excerpts import labels_of
from citewell_common.text import UNSPACED, cut

_QUOTED = re.compile(
    r"""
      “(?P<curly>(?:[^“”\n]|\n(?!\n))+)”
    | „(?P<low>[^„“”\n]+)[“”] | «(?P<angled>[^«»\n]+)» | »(?P<inward>[^«»\n]+)«
    | 「(?P<corner>[^「」\n]+)」 | (?<![\w"])"(?P<straight>[^\s"][^"\n]*)"(?!\w)
    | (?<![\w’])‘(?P<single>[^\s‘’][^‘\n]*?[ ][^‘\n]*?)’(?!\w)
    | (?<![\w'])'(?P<plain>[^\W\d][^'\n]*?[ ][^'\n]*?[ ][^'\n]*?\S)'(?!\w)
    | ^[ ]*>[ ]?(?![^\n]*[“"„«「]|[ ]*(?:[—–]|--|[*_]+[\w ]{1,20}(?::[*_]|[*_]+:)|(?:Note|Tip):))
      (?P<block>[^\n]+)
    """,
    re.VERBOSE | re.MULTILINE,
)
# Between two sentences, a quotation may leave out a "she said".
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|\[[^\]\n]{0,40}\](?:\w+)?|\0+|(?<=[a-z]{2})\. (?=[A-Z])")
_NEGATIONS = "not", "no", "never", "cannot", "t", "nicht", "不"  # the t is that of n't
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


def quotations_in(prose: str) -> Iterator[tuple[int, int]]:
    for match in _QUOTED.finditer(prose):
        if _WORD.search(match[str(match.lastgroup)]):
            yield match.span(str(match.lastgroup))


@dataclass
class CheckedQuotations:
    unquoted: str  # the claim's text, with the quotations that were found blanked
    supports: list[Support] = field(default_factory=list)
    findings: list[EvidenceFinding] = field(default_factory=list)

    @property
    def are_all_that_it_says(self) -> bool:
        return not any(map(str.isalnum, self.unquoted))


class QuotationChecker:
    """Checks the quotations of one answer. `prose` is the answer with its code and markers blanked."""

    def __init__(self, answer: str, prose: str, sources: Sequence[Source], given: str) -> None:
        self.spans = list(quotations_in(prose))
        self._answer = answer
        self._words = cache(Words)
        self._names_and_question = "\n".join(
            [given, *(label for each in sources for label in labels_of(each))]
        )

    def check(self, claim: Claim) -> CheckedQuotations:
        checked = CheckedQuotations(claim.text)
        first = bisect_right(self.spans, claim.start, key=lambda span: span[1])
        last = bisect_left(self.spans, claim.end, key=lambda span: span[0])
        for start, end in self.spans[first:last]:
            self._check_one(claim, start, end, checked)
        return checked

    def _check_one(self, claim: Claim, start: int, end: int, checked: CheckedQuotations) -> None:
        quotation = self._answer[start:end]
        support = self._find(quotation, claim.cited or claim.scope)
        is_name = not support and self._words(self._names_and_question).place_of(quotation)
        # A bare number must still be checked as one, since the "12" of a header's "12:00" is no amount.
        if support or (is_name and any(map(str.isalpha, quotation))):
            first = max(start, claim.start) - claim.start
            last = min(end, claim.end) - claim.start
            checked.unquoted = checked.unquoted[:first] + "\0" * (last - first) + checked.unquoted[last:]
        if support:
            support.start = start
            support.end = end
            checked.supports.append(support)
        elif not is_name:
            where = " or ".join(f"[{source.number}]" for source in claim.cited[:5]) or "a source"
            message = f"“{cut(quotation, 100)}” is not in {where}."
            checked.findings.append(
                EvidenceFinding(code="unsupported_quote", message=message, start=start, end=end)
            )

    def _find(self, quotation: str, sources: Sequence[Source]) -> Support | None:
        for source in sources:
            if place := self._words(source.text).place_of(quotation):
                start, end = place
                return Support(
                    source=source.number, source_hash=source.source_hash, source_start=start, source_end=end
                )
        return None


class Words:
    """A text's words, whatever their case, and whatever punctuation and spaces are between them."""

    def __init__(self, text: str) -> None:
        self._matches = list(_WORD.finditer(without_struck_text_and_marks(text)))
        self._joined = _joined(match[0] for match in self._matches)

    def place_of(self, quotation: str) -> tuple[int, int] | None:
        """Find a quotation. What its ellipses or brackets leave out may be anything but a negation."""
        quotation = without_struck_text_and_marks(quotation)
        whole = [_joined(_WORD.findall(quotation))]
        pieces = [_joined(words) for piece in _OMISSION.split(quotation) if (words := _WORD.findall(piece))]
        if place := self._in_order(whole):
            return place
        place = self._in_order(pieces) if pieces else None
        was_said = (match[0] for match in self._matches if place and place[0] <= match.start() < place[1])
        return place if _negations(was_said) == _negations(_WORD.findall(quotation)) else None

    def _in_order(self, pieces: list[str]) -> tuple[int, int] | None:
        starts = []
        end = 1
        for piece in pieces:
            if (start := self._joined.find(piece, end - 1)) < 0:
                return None
            starts.append(start)
            end = start + len(piece)
        # A space stands before each word and after the last, so counting them gives a word's index.
        first = self._joined.count(" ", 0, starts[0])
        last = self._joined.count(" ", 0, end) - 2
        return self._matches[first].start(), self._matches[last].end()


def _negations(words: Iterable[str]) -> int:
    return sum(word.casefold() in _NEGATIONS for word in words)


def _joined(words: Iterator[str] | list[str]) -> str:
    return f" {' '.join(unicodedata.normalize('NFKC', word).casefold().replace(' ', '') for word in words)} "
