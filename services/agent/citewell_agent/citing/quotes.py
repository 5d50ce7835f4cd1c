"""Finds the words of a source that bear on a question or a claim."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import Stemmer

from citewell.v1.sources_pb2 import Citation, Source
from citewell_agent.evidence.blanking import without_struck_text_and_marks
from citewell_agent.sentences import sentence_spans, trimmed
from citewell_common.markers import find_markers, without_markers
from citewell_common.sources import cite
from citewell_common.text import UNSPACED

_QUOTE_CHARACTERS = 300  # a longer sentence is still quoted whole
_QUESTION_WEIGHT = 0.25  # of a word that is in the question, against one that is in the claim

# A blank line, a list item or a table row follows.
_BLOCK_END = re.compile(r"(?=\n[ \t]*+(?:[-*+|#>\n]|\d+[.)]\s))")
_HEADING = re.compile(r"^#{1,6} .*$", re.MULTILINE)
_WORD = re.compile(rf"(?=([{UNSPACED}]{{2}}))|([^\W{UNSPACED}]+)")  # two characters stand for a CJK word
_FILLERS = re.compile(
    r"a|an|and|are|as|at|be|by|can|did|do|does|for|from|get|ha(s|ve)|how|i|if|in|is|it|its|many|me|much|my"
    r"|of|on|or|our|s|that|the|this|to|was|we|were|wh(at|en|ere|ich|o|y)|with|you|your"
)


@dataclass(frozen=True)
class Quote:
    start: int
    end: int
    score: float


def terms(text: str, language: str = "en") -> set[str]:
    words = [pair or word for pair, word in _WORD.findall(text.casefold())]
    return set(_stemmer(language).stemWords([word for word in words if not _FILLERS.fullmatch(word)]))


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    try:
        return Stemmer.Stemmer(language)
    except KeyError:  # Snowball has none for it
        return Stemmer.Stemmer("en")


def sentences(text: str) -> list[tuple[int, int]]:
    """Return where each starts and ends. Headings are left out, unless there is nothing else."""
    body = _HEADING.sub(lambda heading: "\n" * len(heading[0]), text)
    body = body if body.strip() else text
    borders = [0, *(match.end() for match in _BLOCK_END.finditer(body)), len(body)]
    blocks = [block for start, end in pairwise(borders) for block in trimmed(body, start, end)]
    spans = [span for start, end in blocks for span in sentence_spans(body, start, end)]
    return spans or [(0, len(text))]


def best_quote(text: str, weights: Mapping[str, float]) -> Quote:
    """The shortest run of sentences that holds the most of the weighted terms; with none, the first."""
    return max(
        _quotes(text, weights), key=lambda quote: (quote.score, quote.score and quote.start - quote.end)
    )


def _quotes(text: str, weights: Mapping[str, float]) -> Iterator[Quote]:
    spans = sentences(text)
    in_force = without_struck_text_and_marks(text)
    matches = [terms(in_force[start:end]) & weights.keys() for start, end in spans]
    for first, (start, _) in enumerate(spans):
        covered: set[str] = set()
        for last in range(first, len(spans)):
            end = spans[last][1]
            if last > first and (end - start > _QUOTE_CHARACTERS or _HEADING.search(text, start, end)):
                break
            covered |= matches[last]
            yield Quote(start, end, sum(weights[term] for term in sorted(covered)))


def citations_in(answer: str, question: str, sources: Sequence[Source]) -> list[Citation]:
    """One for each source that the answer cites, quoting what bears on the sentence that first cites it."""
    by_number = {source.number: source for source in sources}
    from_question = dict.fromkeys(terms(question), _QUESTION_WEIGHT)
    cited: dict[int, Citation] = {}
    for number, position in find_markers(answer):
        if number in by_number and number not in cited:
            weights = from_question | dict.fromkeys(terms(_claim(answer[:position])), 1.0)
            quote = best_quote(by_number[number].text, weights)
            cited[number] = cite(by_number[number], number, quote.start, quote.end)
    return [cited[number] for number in sorted(cited)]


def _claim(before_marker: str) -> str:
    text = without_markers(before_marker[-2 * _QUOTE_CHARACTERS :])
    start, end = sentences(text)[-1]
    return text[start:end]
