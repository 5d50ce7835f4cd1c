"""Groups a document's blocks into sections, by its headings."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from citewell_retrieval.parsing.blocks import Answer, Heading
from citewell_retrieval.parsing.rendering import RenderedBlock, single_line

_MAX_HEADING_CHARACTERS = 200  # a heading is repeated with each passage under it


@dataclass
class Section:
    """Text that belongs together. No passage spans two sections."""

    path: list[str] = field(default_factory=list)  # the headings that it is under, from the highest
    opening: list[RenderedBlock] = field(default_factory=list)  # its own heading, after any that have no text
    body: list[RenderedBlock] = field(default_factory=list)
    closing: list[RenderedBlock] = field(default_factory=list)  # headings that end the document
    heading_paths: dict[int, list[str]] = field(default_factory=dict)  # by where each heading starts

    def path_of(self, start: int, end: int) -> list[str]:
        """Return the headings above a stretch of the text. A long run of headings has no one path."""
        if self.body and start < self.body[-1].end and self.body[0].start < end:
            return self.path
        return self.heading_paths.get(start, [])


def sections_of(blocks: Iterable[RenderedBlock]) -> list[Section]:
    sections = [Section()]
    headings: dict[int, str] = {}  # by level
    for rendered in blocks:
        block = rendered.block
        body = sections[-1].body
        if body and (isinstance(block, Heading | Answer) or isinstance(body[-1].block, Answer)):
            sections.append(Section(list(headings.values())))
        section = sections[-1]
        if isinstance(block, Heading):
            headings = {level: text for level, text in headings.items() if level < block.level}
            headings[block.level] = single_line(block.text)[:_MAX_HEADING_CHARACTERS]
            section.path = list(headings.values())
            section.heading_paths[rendered.start] = section.path
            section.opening.append(rendered)
        else:
            section.body.append(rendered)
    if len(sections) > 1 and not sections[-1].body:
        last = sections.pop()
        sections[-1].closing = last.opening
        sections[-1].heading_paths |= last.heading_paths
    return sections
