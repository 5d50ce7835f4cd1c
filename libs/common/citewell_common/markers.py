"""The markers by which an answer cites its sources.

Models are told to write `[1]`, but many keep the form that they were trained on, such as `【1†L1-L2】`,
`[^1]` or `(Source 1)`. The portal has a reader of its own. Both are tested on `tests/support/markers.json`.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_SOURCE_WORD = (
    r"(?:sources?|doc(?:ument[eo]?)?s?|quellen?|dokumente?|passages?|fuentes?|font(?:es?|i)|bron(?:nen)?"
    r"|źródło|источники?|来源|來源|资料|資料|文档|出典|ソース|출처)"
)
# Prose has these in parentheses too, as in "the ticket (ID: 12)". So they count only in brackets.
_OTHER_WORD = r"(?:id|src|cite|citations?|ref(?:erence)?s?|context|chunks?|webpage|引用|参考)"
_LABEL = rf"(?:(?:{_SOURCE_WORD}|{_OTHER_WORD})(?:[ _]id)?[ ]?[:：._#-]?[ ]?\#?)"
_NUMBER = r"(?![0０])\d{1,3}+"  # no source has the number 0, so `[0, 1]` is an interval
_DASH = r"[ ]?[-–—~～][ ]?"
_PLACE = rf"\d[\d.]*+(?:{_DASH}L?\d[\d.]*+)?"
_PLACE_WORD = r"(?:pg?|page|s|seite|pág|página|sec|section|ch|chapter|para|paragraph|l|line|row|slide|§|¶)"
# A place within a source. Its numbers are not those of other sources.
_LOCATOR = rf"""(?:
      (?::\d{{1,3}})?†[^\[\]【】［］\n]{{0,200}}+
    | [,，:]?[ ]?(?:pp\.?|pages|lines)[ ]?{_PLACE}(?:,[ ]?{_PLACE})*+
    | [,，:]?[ ]?{_PLACE_WORD}\.?[ ]?{_PLACE}
    | [,，:]?[ ]?第[ ]?{_PLACE}[ ]?[页頁章节条]
)"""
_ITEM = rf"\^?{_LABEL}?{_NUMBER}(?:{_DASH}{_NUMBER})?{_LOCATOR}*+"
_LIST = rf"{_ITEM}(?:(?:[ ]?[,;，；、&和][ ]?(?:and[ ])?|[ ](?:and|und|et|y)[ ]){_ITEM})*+"
_TITLE = r"(?:[:：,，]|[ ][-–—|])[^\[\]【】［］\n]{1,100}+"
_CONTENT = rf"[ ]?(?:(?={_LABEL}){_LIST}(?:{_TITLE})?|{_LIST}|{_LABEL}?0{_LOCATOR}*+)\^?[ ]?"
_BRACKETED = rf"(?:\[\[{_CONTENT}\]\]|\\?\[{_CONTENT}\\?\]|[【［〔]{_CONTENT}[】］〕])"
_LINK_TARGET = r"\((?:https?://|[\#/]|[\w%./-]{1,200}\.[a-z]{2,4}\b)[^\s()]{0,500}+\)"
_NOT_MATHEMATICS = r"(?<![=∈][ ])(?<![=∈])(?<!the[ ]interval[ ])(?<!in[ ]the[ ]range[ ])"
# A footnote that is a sentence states something, so only one that names a document is passed over.
_DEFINITION = r"\[\^\d{1,3}\^?\]:(?![^\n]*(?:[ ](?-i:[a-z])++[.!]|。)[\"”]?[ \r]*$)|\[\d{1,3}\]:[ ]https?://"

# It also matches what looks like a marker and cites nothing: footnotes' definitions, and copied marks.
CODE_OR_MARKER = re.compile(
    rf"""
      ^[ \t]*+(?P<fence>`{{3,}}+(?=[^`\n]*+$)|~{{3,}}+) [\s\S]*? (?:^[ \t]*+(?P=fence)[`~]*+[ \t\r]*$|\Z)
    | (?<!`)(?P<ticks>`{{1,2}}+)(?!`) [^\n]*? (?<!`)(?P=ticks)(?!`)
    | ^[ ]{{0,3}}(?P<definition>{_DEFINITION})[^\n]*+
    | [ ]?(?=[\[\\【［〔(（<])(?P<marker>
          (?P<bracketed>(?:{_NOT_MATHEMATICS}|(?!\[\d++,)){_BRACKETED})(?:{_LINK_TARGET})?
        | [(（](?:see[ ])?(?={_SOURCE_WORD}){_LIST}[)）]
        | <sup>{_BRACKETED}++</sup>
      )
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_CITED_RANGE = re.compile(
    rf"(?P<first>\d+)(?:{_DASH}(?P<last>\d+))?{_LOCATOR}*+(?:(?:[:：]|[ ][-–—|]|[,，](?![ ]?"
    rf"(?:and[ ])?\^?{_LABEL}?\d{{1,3}}(?!\d)))[^\]】］]*+)?",
    re.VERBOSE | re.IGNORECASE,
)
_QUOTATION = re.compile(r'“[^“”\n]*+”|„[^„“”\n]*+[“”]|«[^«»\n]*+»|「[^「」\n]*+」|(?<!\w)"[^"\n]*+"')
_SENTENCE_BREAK = re.compile(r"\n|[.!?][\"”’)*_]*+[ ]++\w|[。！？]\w")
_BRACKETS = re.compile(r"</?sup>|[\\\[\]【】［］〔〕()（）]")


@dataclass(frozen=True)
class Marker:
    start: int
    end: int
    text: str
    numbers: tuple[int, ...]

    @property
    def is_footnote_mark(self) -> bool:
        return self.text.startswith("[^")


def markers_in(answer: str) -> list[Marker]:
    """Return the markers outside code, without the footnote marks that were copied from a document."""
    found = [_marker_of(match) for match in CODE_OR_MARKER.finditer(answer) if match["marker"]]
    if not any(marker.is_footnote_mark for marker in found):
        return found
    copied = _copied_marks(answer, found)
    return [marker for marker in found if marker not in copied]


def marker_spans(answer: str) -> Iterator[tuple[int, int, int]]:
    """Yield each cited number, and where in the answer its marker starts and ends."""
    for marker in markers_in(answer):
        for number in marker.numbers:
            yield number, marker.start, marker.end


def find_markers(answer: str) -> Iterator[tuple[int, int]]:
    """Yield each cited number, and where in the answer its marker starts."""
    return ((number, start) for number, start, _ in marker_spans(answer))


def replace_markers(text: str, replacement: Callable[[Marker], str]) -> str:
    """Replace each marker, with the space before it. The definitions of footnotes go with their marks."""
    by_start = {marker.start: marker for marker in markers_in(text)}

    def replace(match: re.Match[str]) -> str:
        if match["definition"]:
            return ""
        marker = by_start.get(match.start("marker"))
        return replacement(marker) if marker else match[0]

    return CODE_OR_MARKER.sub(replace, text)


def without_markers(text: str) -> str:
    return replace_markers(text, lambda _: "")


def without_false_markers(quoted: str) -> str:
    """Rewrite a document's own references, such as `[3]`, which would pass for citations in an answer."""

    def rewrite(marker: Marker) -> str:
        if marker.is_footnote_mark:
            return ""
        space = " " if quoted.endswith(" ", 0, marker.start) else ""
        words = " ".join(_BRACKETS.sub(" ", marker.text).split())
        return f"{space}({words})" if words[0].isdigit() else f" {words}"

    while markers_in(quoted):  # a footnote mark may come to cite once the reference beside it is gone
        quoted = replace_markers(quoted, rewrite)
    return quoted


def _marker_of(match: re.Match[str]) -> Marker:
    numbers: list[int] = []
    for cited in _CITED_RANGE.finditer(match["bracketed"] or match["marker"]):
        numbers += range(int(cited["first"]), int(cited["last"] or cited["first"]) + 1)
    return Marker(*match.span("marker"), text=match["marker"], numbers=tuple(numbers))


def _copied_marks(answer: str, markers: list[Marker]) -> set[Marker]:
    """Return the footnote marks inside quotations, and those on a word of a sentence that cites otherwise."""
    quoted = {place for match in _QUOTATION.finditer(answer) for place in range(*match.span())}
    copied = set()
    cites_otherwise = False
    next_start = len(answer)
    for marker in reversed(markers):
        if _SENTENCE_BREAK.search(answer, marker.end, next_start):
            cites_otherwise = False
        is_on_a_word = answer[marker.start - 1 : marker.start].strip() not in ("", "]")
        if not marker.is_footnote_mark:
            cites_otherwise = True
        elif marker.start in quoted or (is_on_a_word and cites_otherwise):
            copied.add(marker)
        next_start = marker.start
    return copied
