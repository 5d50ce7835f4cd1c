"""Splits Markdown, an answer's or a source's, into sentences, headings and table rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from citewell_agent.sentences import MARKER, sentence_spans, trimmed

_SENTENCE_WORDS = 4  # a shorter item of a list is seldom a whole sentence
_LINE_START = re.compile(r"[ \t>]*+(?P<mark>#{1,6} |[-*+•] |\(?\d{1,3}[.)] |\d{1,3}、)?[ \t]*")
_TABLE_RULE = re.compile(rf"[ |:{MARKER}-]+")
_BOLD_LINE = re.compile(rf"(\*\*|__)[^*_.!?。\n]++\1[ :：{MARKER}]*")
_CLOSED_LINE = re.compile(rf"[.!?:。！？：{MARKER}][*_\"”’)]*$")
_PRESENTATION = re.compile(r"(?i)\bhere(?:'s| is| are)\b(?!.*(?:\bnot|n't|\bnever)\b)")
# A heading such as "Forbidden items" gives its list its meaning, as a lead-in does.
_RULING = re.compile(r"(?i)\b(?:not|forbidden|prohibited|banned|allowed|permitted)\b|n't\b")
_LABEL = re.compile(r"(?i)\W*(?:\w+ )?(?:points|facts|findings|details|takeaways|summary|overview|notes?)\W*")
_INTRODUCTION = re.compile(rf"[:：][*_ {MARKER}]*$")


class SegmentKind(Enum):
    SENTENCE = auto()
    HEADING = auto()
    LEAD_IN = auto()  # a sentence that ends with a colon
    HEADER_ROW = auto()
    ROW = auto()


@dataclass(frozen=True)
class Segment:
    start: int
    end: int
    kind: SegmentKind
    # What it stands under:
    heading: str = ""
    lead_in: str = ""
    header: str = ""  # of a row's table

    @property
    def context(self) -> str:
        return "\n".join(filter(None, [self.heading, self.lead_in, self.header]))

    def is_fragment(self, text: str) -> bool:
        """Say whether its text only completes its lead-in, as "smoke" does "Staff may not:"."""
        is_label = _LABEL.fullmatch(self.lead_in) and not _RULING.search(self.lead_in)
        if self.kind != SegmentKind.SENTENCE or is_label or _PRESENTATION.search(self.lead_in):
            return False
        return (
            text[:1].islower() or not text.rstrip("\0 *").endswith(".") or len(text.split()) < _SENTENCE_WORDS
        )


@dataclass
class _Block:
    start: int
    end: int
    mark: str  # of a heading or list item
    follows_blank_line: bool


def split_markdown(text: str) -> list[Segment]:
    segments: list[Segment] = []
    heading = lead_in = header = ""
    blocks = list(_blocks(text))
    for index, block in enumerate(blocks):
        content = text[block.start : block.end]
        is_row = content.startswith("|") or (bool(header) and "|" in content)
        if _is_table_rule(content):
            continue
        if index + 1 < len(blocks) and _is_table_rule(text[blocks[index + 1].start : blocks[index + 1].end]):
            header = content
            segments.append(Segment(block.start, block.end, SegmentKind.HEADER_ROW, heading, lead_in))
        elif is_row:
            segments.append(Segment(block.start, block.end, SegmentKind.ROW, heading, lead_in, header))
        elif block.mark.startswith("#") or _BOLD_LINE.fullmatch(content):
            heading = content
            header = ""
            lead_in = f"{heading}:" if _RULING.search(heading) else ""
            segments.append(Segment(block.start, block.end, SegmentKind.HEADING))
        else:
            header = ""
            is_introduced = bool(segments) and segments[-1].kind == SegmentKind.LEAD_IN
            if block.follows_blank_line and not block.mark and not is_introduced:
                lead_in = ""
            segments += _sentences(text, block, heading, lead_in)
            if segments[-1].kind == SegmentKind.LEAD_IN:
                lead_in = text[segments[-1].start : segments[-1].end]
    return segments


def _blocks(text: str) -> Iterator[_Block]:
    """Yield each line, joined with those that only continue its sentence."""
    block: _Block | None = None
    line_end = 0
    for line in re.finditer(r"[^\n]+", text):
        opening = _LINE_START.match(text, *line.span())
        assert opening
        for start, end in trimmed(text, opening.end(), line.end()):
            mark = opening["mark"] or ""
            follows_blank_line = text.count("\n", line_end, start) > 1
            line_end = end
            if block and not mark and not follows_blank_line and _runs_on(text, block, start):
                block.end = end
                continue
            if block:
                yield block
            block = _Block(start, end, mark, follows_blank_line)
    if block:
        yield block


def _runs_on(text: str, block: _Block, next_start: int) -> bool:
    if block.mark.startswith("#") or text[block.start] == "|":
        return False
    return text[next_start].islower() and not _CLOSED_LINE.search(text[max(0, block.end - 6) : block.end])


def _is_table_rule(line: str) -> bool:
    return "|" in line and "-" in line and bool(_TABLE_RULE.fullmatch(line))


def _sentences(text: str, block: _Block, heading: str, lead_in: str) -> Iterator[Segment]:
    for start, end in sentence_spans(text, block.start, block.end):
        kind = SegmentKind.LEAD_IN if _INTRODUCTION.search(text, start, end) else SegmentKind.SENTENCE
        yield Segment(start, end, kind, heading, lead_in)
