"""A document's sections and pages: how they are listed for a model, and found again from what it types."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from citewell_agent.answering.prompt import quoted
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.citing.quotes import terms
from citewell_common.internal.v1.retrieval_pb2 import PassageSummary
from citewell_common.text import cut

_STRETCHES = 20  # that stand for the sections of a document without headings
_TITLE_CHARACTERS = 90
_LARGEST_ONLY = "Only the largest sections are listed. The others open by title or page too."

_PAGES = re.compile(r"[^\d-]*(\d{1,7})(?:\s*(?:[-–—:]|\.\.+|to)\s*(\d{1,7}))?\W*")
_LISTED_NUMBER = re.compile(r"#(\d{1,7})\b")
_SECTION_WORD = re.compile(r"^(?:section|chapter|kapitel|abschnitt|chapitre|cap[ií]tulo|secci[oó]n|§)\s*")
_WORD = re.compile(r"\d+(?:\.\d+)+|\w+")  # a number such as 3.2 is one word

Passages = Sequence[PassageSummary]


@dataclass
class Section:
    number: int  # in the outline, from 1
    headings: tuple[str, ...]  # from the outermost to its own
    passages: list[PassageSummary] = field(default_factory=list)  # with those of its subsections

    @property
    def title(self) -> str:
        return cut(" ".join(self.headings[-1].split()), _TITLE_CHARACTERS)


def sections_of(passages: Passages) -> list[Section]:
    """Return the sections of every level, in order."""
    sections = _sections_by_heading(passages)
    return sections if len(sections) > 1 else _stretches(passages)


def _sections_by_heading(passages: Passages) -> list[Section]:
    sections: list[Section] = []
    enclosing: list[Section] = []
    for passage in passages:
        headings = tuple(passage.headings)
        enclosing = [each for each in enclosing if each.headings == headings[: len(each.headings)]]
        for depth in range(len(enclosing) + 1, len(headings) + 1):
            sections.append(Section(len(sections) + 1, headings[:depth]))
            enclosing.append(sections[-1])
        for section in enclosing:
            section.passages.append(passage)
    return sections


def _stretches(passages: Passages) -> list[Section]:
    """Return runs of passages of equal length, each titled by its first words."""
    length = max(1, math.ceil(len(passages) / _STRETCHES))
    return [
        Section(number, (f"“{passages[start].opening.strip()}…”",), list(passages[start : start + length]))
        for number, start in enumerate(range(0, len(passages), length), 1)
    ]


def present_outline(sections: Sequence[Section], room: int) -> str:
    """List the sections in order. Without room for all, list the largest, which includes their parents."""
    lines: dict[int, str] = {}
    room -= tokens_in(quoted("outline", _LARGEST_ONLY))
    for section in sorted(sections, key=lambda section: -tokens_of(section.passages)):
        indent = "  " * (len(section.headings) - 1)
        line = f"{indent}#{section.number} {section.title} ({describe_extent(section.passages)})\n"
        room -= tokens_in(line)
        if room < 0:
            break
        lines[section.number] = line
    if not lines:
        return ""
    listing = quoted("outline", "".join(lines[number] for number in sorted(lines)).rstrip())
    return listing if len(lines) == len(sections) else f"{listing}\n{_LARGEST_ONLY}"


def tokens_of(passages: Passages) -> int:
    return sum(passage.tokens for passage in passages)


def describe_extent(passages: Passages) -> str:
    return ", ".join(filter(None, [describe_pages(passages), f"{tokens_of(passages):,} tokens"]))


def describe_pages(passages: Passages) -> str:
    pages = [passage.page for passage in passages if passage.page]
    return describe_page_range(min(pages), max(pages)) if pages else ""


def describe_page_range(first: int, last: int) -> str:
    return f"page {first}" if first == last else f"pages {first}-{last}"


def parse_pages(typed: str) -> range | None:
    """Read `7`, `p. 7` or `7-9`."""
    if not (match := _PAGES.fullmatch(typed)):
        return None
    first, last = sorted([int(match[1]), int(match[2] or match[1])])
    return range(first, last + 1)


def on_pages(passages: Passages, pages: range) -> list[PassageSummary]:
    return [passage for passage in passages if passage.page and passage.page in pages]


def find_sections(sections: Sequence[Section], typed: str) -> list[Section]:
    """Return the sections that a title, or a number of the outline, stands for. The likeliest is first."""
    short = _without_section_word(typed)
    if listed := _LISTED_NUMBER.match(short):
        return [section for section in sections if section.number == int(listed[1])]
    # A document's own numbering, as in "3. Leave", goes before the outline's.
    return sections_titled(sections, typed) or [each for each in sections if str(each.number) == short]


def sections_titled(sections: Sequence[Section], typed: str) -> list[Section]:
    """Return the sections that some words, or the document's own numbering, stand for."""
    short = _without_section_word(typed)
    found = _sections_starting_with(sections, typed) or _sections_starting_with(sections, short)
    if found or short.replace(".", "").isdecimal():
        return found
    return _sections_with_terms(sections, terms(short))


def _without_section_word(typed: str) -> str:
    return _SECTION_WORD.sub("", typed.strip().casefold())


def _sections_starting_with(sections: Sequence[Section], typed: str) -> list[Section]:
    """Return those whose title starts with these words. Exact titles come first, and then the largest."""
    if not (words := _words_in(typed)):
        return []
    titles = {section.number: _words_in(section.headings[-1]) for section in sections}
    found = [section for section in sections if titles[section.number][: len(words)] == words]
    return sorted(found, key=lambda each: (titles[each.number] != words, -tokens_of(each.passages)))


def _sections_with_terms(sections: Sequence[Section], wanted: set[str]) -> list[Section]:
    """Return those whose title has some of the terms, if the headings above it have the rest."""
    found = [
        section
        for section in sections
        if wanted & terms(section.headings[-1]) and wanted <= terms(" ".join(section.headings))
    ]
    return sorted(found, key=lambda section: -tokens_of(section.passages))


def _words_in(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
