"""Finds the quotations in an answer, and their words in a source."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from citewell_agent.evidence.exemptions import without_struck_text_and_marks

_QUOTED = re.compile(
    r"""
      “(?P<curly>(?:[^“”\n]|\n(?!\n))+)”
    | „(?P<low>[^„“”\n]+)[“”] | «(?P<angled>[^«»\n]+)» | »(?P<inward>[^«»\n]+)«
    | 「(?P<corner>[^「」\n]+)」 | (?<![\w"])"(?P<straight>[^\s"][^"\n]*)"(?!\w)
    | (?<![\w’])‘(?P<single>[^\s‘’][^‘\n]*?[ ][^‘\n]*?)’(?!\w)
    | (?<![\w'])'(?P<plain>[^\W\d][^'\n]*?[ ][^'\n]*?[ ][^'\n]*?\S)'(?!\w)
    | ^[ ]*>[ ]?(?![^\n]*[“"„«「]|[ ]*(?:[—–]|--|[*_]+[\w ]{1,20}(?::[*_]|[*_]+:)))(?P<block>[^\n]+)
    """,
    re.VERBOSE | re.MULTILINE,
)
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|\[[^\]\n]{0,40}\](?:\w+)?|\0+")
_NEGATIONS = "not", "no", "never", "cannot", "t", "nicht", "不"  # the t is that of n't
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


def quotations_in(prose: str) -> Iterator[tuple[int, int]]:
    for match in _QUOTED.finditer(prose):
        if _WORD.search(match[str(match.lastgroup)]):
            yield match.span(str(match.lastgroup))


class Words:
    """A text's words, whatever their case, and whatever punctuation and spaces are between them."""

    def __init__(self, text: str) -> None:
        self._matches = list(_WORD.finditer(without_struck_text_and_marks(text)))
        self._joined = _joined(match[0] for match in self._matches)

    def place_of(self, quotation: str) -> tuple[int, int] | None:
        """What an ellipsis or brackets leave out may be anything but a negation."""
        quotation = without_struck_text_and_marks(quotation)
        whole = [_joined(_WORD.findall(quotation))]
        pieces = [_joined(words) for piece in _OMISSION.split(quotation) if (words := _WORD.findall(piece))]
        if place := self._in_order(whole):
            return place
        place = self._in_order(pieces) if pieces else None
        was_said = (match[0] for match in self._matches if place and place[0] <= match.start() < place[1])
        return place if _negations(was_said) == _negations(_WORD.findall(quotation)) else None

    def _in_order(self, pieces: list[str]) -> tuple[int, int] | None:
        starts, end = [], 1
        for piece in pieces:
            if (start := self._joined.find(piece, end - 1)) < 0:
                return None
            starts.append(start)
            end = start + len(piece)
        first, last = self._joined.count(" ", 0, starts[0]), self._joined.count(" ", 0, end) - 2
        return self._matches[first].start(), self._matches[last].end()


def _negations(words: Iterable[str]) -> int:
    return sum(word.casefold() in _NEGATIONS for word in words)


def _joined(words: Iterator[str] | list[str]) -> str:
    return f" {' '.join(unicodedata.normalize('NFKC', word).casefold().replace(' ', '') for word in words)} "
