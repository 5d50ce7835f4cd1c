"""Cuts a document's text into passages that follow its structure and fit the embedder's window."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import count, pairwise

from citewell.v1 import passages_pb2
from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.parsing.blocks import Answer, Heading, Paragraph, Table
from citewell_retrieval.parsing.pieces import Piece, boxes_between, merged_boxes, packed, place_of
from citewell_retrieval.parsing.rendering import Rendered, RenderedBlock, single_line
from citewell_retrieval.parsing.sections import Section, sections_of
from citewell_retrieval.parsing.splitting import Splitter
from citewell_retrieval.parsing.table_pieces import TableCutter

_MAX_QUESTION_CHARACTERS = 2000  # all of it is in the passage's text
_CAPTION_SHARE = 0.3  # of a passage
_MAX_CAPTION_BLOCKS = 4  # such as a company, a title, a period and a unit
# A last sentence such as "Sales were as follows (in millions):".
_INTRODUCTION = re.compile(r"(?<=[.!?。\n])\s*((?:[^.!?。\n]|\.(?=\S))+[:：)）]\.?)\Z")
# A remark in brackets that ends a paragraph. Above a table it gives the unit, as "(in millions)" does.
_REMARK = re.compile(r"[*_]*[(（][^()（）\n]{1,120}[)）][*_:：.]*\Z")
# Plain text has no headings, but may open with a title. By itself it would rank high, and say nothing.
_PLAIN_TITLE = re.compile(r"(?:.+\n){1,3}\n+")
_BREAKS = str.maketrans("\n.!?。", " ,,,,")


def passages_of(document: Rendered, splitter: Splitter, tokens: int) -> Iterator[Passage]:
    cutter = _Cutter(document.text, splitter, tokens)
    for number, section in enumerate(sections_of(document.blocks), 1):
        answers = (each.block for each in section.body if isinstance(each.block, Answer))
        questions = [single_line(answer.question)[:_MAX_QUESTION_CHARACTERS] for answer in answers]
        for piece in cutter.pieces_of(section):
            yield Passage(
                text=piece.prefix + document.text[piece.start : piece.end],
                prefix=piece.prefix,
                questions=filter(None, questions),
                headings=section.path_of(piece.start, piece.end),
                page=piece.page,
                boxes=[
                    passages_pb2.Box(left=box.left, top=box.top, right=box.right, bottom=box.bottom)
                    for box in merged_boxes(piece.boxes)
                ],
                start=piece.start,
                end=piece.end,
                section=number,
                table=piece.table,
            )


@dataclass(frozen=True)
class _Cutter:
    text: str
    splitter: Splitter
    tokens: int
    table_numbers: Iterator[int] = field(default_factory=lambda: count(1))

    def pieces_of(self, section: Section) -> list[Piece]:
        closing = list(self._paragraphs(section.closing))
        closing_tokens = sum(piece.tokens for piece in closing)
        if not closing or closing_tokens > self.tokens // 2:
            return packed([*self._pieces([*section.opening, *section.body]), *closing], self.tokens)
        # The last piece needs room for the closing headings, or they would be a passage by themselves.
        with_room = replace(self, tokens=self.tokens - closing_tokens)
        *others, last = with_room.pieces_of(replace(section, closing=[]))
        return [*others, reduce(Piece.followed_by, closing, last)]

    def _pieces(self, blocks: Sequence[RenderedBlock]) -> Iterator[Piece]:
        waiting: list[RenderedBlock] = []  # some of them may turn out to be a table's caption
        section_remark = self._opening_remark(blocks)
        remark = ""
        for rendered in blocks:
            if isinstance(rendered.block, Table):
                caption = self._caption_among(waiting, rendered)
                before = waiting[: len(waiting) - len(caption)]
                if waiting:  # a table right below another shares its remark
                    remark = self._nearest_remark([*before[-1:], *caption]) or section_remark
                yield from self._table(before, caption, remark, rendered)
                waiting = []
            else:
                waiting.append(rendered)
        yield from self._paragraphs(waiting)

    def _paragraphs(self, blocks: Sequence[RenderedBlock]) -> Iterator[Piece]:
        """Yield each block's pieces. Headings go with the block that follows them."""
        headings: list[RenderedBlock] = []
        for rendered in blocks:
            if isinstance(rendered.block, Heading):
                headings.append(rendered)
            else:
                yield from self._prose([*headings, rendered])
                headings = []
        for heading in headings:
            yield from self._prose([heading])

    def _prose(self, blocks: Sequence[RenderedBlock], prefix: str = "") -> Iterator[Piece]:
        """Cut the last block if need be, keeping the blocks before it with its first words."""
        last = blocks[-1]
        start = blocks[0].start
        lead = self.text[start : last.start]
        if not self._fits_lead(lead):
            for rendered in blocks:
                yield from self._prose([rendered])
            return
        body = self.text[last.start : last.end]
        if not lead and (title := _PLAIN_TITLE.match(body)) and self._fits_lead(title[0]):
            lead, body = title[0], body[title.end() :]
        text = lead.translate(_BREAKS) + body  # the splitter sees no break there
        page = place_of(last).page
        prefix_tokens = self.splitter.count(prefix)
        for first, stop, tokens in self.splitter.split(text, self.tokens - prefix_tokens):
            boxes = boxes_between(blocks, start + first, start + stop, page)
            yield Piece(start + first, start + stop, prefix_tokens + tokens, page, boxes, prefix)

    def _fits_lead(self, text: str) -> bool:
        return self.splitter.count(text) <= self.tokens // 2

    def _caption_among(self, blocks: Sequence[RenderedBlock], table: RenderedBlock) -> list[RenderedBlock]:
        """Return the short blocks right before a table, which usually give its title and unit."""
        caption: list[RenderedBlock] = []
        for rendered in reversed(blocks[-_MAX_CAPTION_BLOCKS:]):
            is_beside = isinstance(rendered.block, Paragraph) and rendered.block.page == place_of(table).page
            if not (is_beside or isinstance(rendered.block, Heading)):
                break
            if not self._fits_caption(self.text[rendered.start : table.start]):
                break
            caption.insert(0, rendered)
        return caption

    def _fits_caption(self, text: str) -> bool:
        return self.splitter.count(text) <= self.tokens * _CAPTION_SHARE

    def _ending(self, rendered: RenderedBlock) -> str:
        """Return enough of a paragraph's end to hold its last sentence. Other blocks give nothing."""
        is_paragraph = isinstance(rendered.block, Paragraph)
        return self.text[max(rendered.start, rendered.end - 500) : rendered.end] if is_paragraph else ""

    def _opening_remark(self, blocks: Sequence[RenderedBlock]) -> str:
        """Return a remark that stands alone right below a section's heading. It holds for all its tables."""
        for above, rendered in pairwise(blocks):
            if isinstance(above.block, Heading) and _REMARK.fullmatch(remark := self._ending(rendered)):
                return remark
        return ""

    def _nearest_remark(self, blocks: Sequence[RenderedBlock]) -> str:
        remarks = (_REMARK.search(self._ending(each)) for each in reversed(blocks))
        return next((remark[0] for remark in remarks if remark), "")

    def _introduction(self, before: Sequence[RenderedBlock], caption: str, remark: str) -> str:
        """Return the sentence that introduces a table at the end of a paragraph, or else its remark."""
        sentence = _INTRODUCTION.search(self._ending(before[-1])) if before else None
        if sentence and self._fits_caption(sentence[1] + caption):
            return f"{sentence[1]}\n\n"
        return f"{remark}\n\n" if remark not in caption and self._fits_caption(remark) else ""

    def _table(
        self,
        before: Sequence[RenderedBlock],
        caption: Sequence[RenderedBlock],
        remark: str,
        table: RenderedBlock,
    ) -> Iterator[Piece]:
        """Yield the pieces of the blocks before a table, and of the table with its caption."""
        header, *rows = table.rows
        caption_text = self.text[caption[0].start : table.start] if caption else ""
        introduction = self._introduction(before, caption_text, remark)
        if all(isinstance(each.block, Heading) for each in before):
            caption = [*before, *caption]
        else:
            yield from self._paragraphs(before)

        page = (rows[0] if rows else header).row.page
        boxes = header.row.boxes if header.row.page == page else ()
        header_block = RenderedBlock(Paragraph("", page=page, boxes=boxes), header.start, header.end)
        opening = list(self._prose([*caption, header_block], prefix=introduction))
        # The rule below a wide header may fill whole pieces.
        opening = [piece for piece in opening if self.text[piece.start : piece.end].strip("|- \n")]
        cutter = TableCutter(self.text, header, introduction + caption_text, self.splitter, self.tokens)
        number = next(self.table_numbers)
        for piece in cutter.pieces(opening, rows):
            yield replace(piece, table=number)
