"""Turns anydoc's model of a document into blocks."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import anydoc

from citewell_retrieval.parsing.blocks import Block, Heading, Paragraph
from citewell_retrieval.parsing.content import Content, File, check_page_count
from citewell_retrieval.parsing.embedded import Embedded, on_page
from citewell_retrieval.parsing.grids import Cell, grid_blocks, prose_of
from citewell_retrieval.parsing.inline import TICKED, UNTICKED, formula, struck, written
from citewell_retrieval.parsing.numbering import BULLET, footnote, list_item, ordinal

# anydoc gives a presentation's blocks in one list, so each slide gets a last paragraph of one of these.
SLIDE_END = "\ufdd8"
HIDDEN_SLIDE_END = "\ufdd9"

_PLACEHOLDER = re.compile(f"\ufdda\\d+\ufddb|{SLIDE_END}")
_NUMBER_STYLES = {
    "decimal": "1",
    "lower_alpha": "a",
    "upper_alpha": "A",
    "lower_roman": "i",
    "upper_roman": "I",
}
_AROUND_PAGE_NUMBER = r"(?:\W|page|página|p|of|seite|von|sur|de|第|页|共)*"
# A page's number and the total. More or longer numbers are a date, a telephone or an account.
_PAGE_NUMBER = re.compile(
    rf"{_AROUND_PAGE_NUMBER}(\d{{1,3}}(?!\d){_AROUND_PAGE_NUMBER}){{0,2}}", re.IGNORECASE
)

RunTexts = Callable[[Sequence[anydoc.Inline]], list[str]]


def run_texts(runs: Sequence[anydoc.Inline]) -> list[str]:
    return [run.text or "" for run in runs]


class Conversion:
    """Converts one file. It holds the blocks that were read apart from anydoc until their place comes."""

    def __init__(
        self, file: File, texts_of: RunTexts = run_texts, final_text: Callable[[str], str] = str
    ) -> None:
        """`texts_of` reads a paragraph's runs. `final_text` resolves what a format's module has marked."""
        self._final_text = final_text
        self.embedded = Embedded(file)
        self._texts_of = texts_of
        self._held: dict[str, Sequence[Block]] = {}
        self._assets: list[anydoc.Asset] = []
        self._notes: dict[str, anydoc.Note] = {}
        self._marks: dict[str, str] = {}  # by note
        self._note_counts: Counter[str] = Counter()  # by kind
        self._due_notes: list[str] = []

    def placeholder(self, blocks: Sequence[Block]) -> str:
        """Return text to write into the file, which these blocks will replace."""
        if not blocks:
            return ""
        placeholder = f"\ufdda{len(self._held)}\ufddb"
        self._held[placeholder] = blocks
        return placeholder

    def document(self, data: bytes, kind: anydoc.Format, margins: Iterable[str] = ()) -> Content:
        """Convert a text document. `margins` are the lines beside its text, such as its footers."""
        blocks = self._with_notes(self._parse(data, kind))
        lines = dict.fromkeys(" ".join(written(line).split()) for line in margins)
        if margin := "\n".join(line for line in lines if not _PAGE_NUMBER.fullmatch(line)):
            blocks.append(Paragraph(margin))
        return self.embedded.content(blocks)

    def presentation(self, data: bytes, kind: anydoc.Format) -> Content:
        slides = _slides(self._parse(data, kind))
        check_page_count(len(slides))
        blocks: list[Block] = []
        title = ""
        for number, (slide, is_hidden) in enumerate(slides, 1):
            self.embedded.place = ""
            if is_hidden:
                self.embedded.warn(f"Slide {number} is hidden, and was left out")
                continue
            self.embedded.place = f"Slide {number}"
            heading, body = self._slide(slide)
            if not blocks:
                title = heading
            if heading:
                # A heading with nothing under it would join the next slide's passage.
                body.insert(0, Heading(heading) if body else Paragraph(heading))
            blocks += on_page(body, number)
        self.embedded.place = ""
        return self.embedded.content(blocks, title)

    def unplaced_pictures(self) -> list[Block]:
        """Read all of the file's pictures that were not met in its text."""
        return [block for asset in self._assets for block in self._picture(asset)]

    def _parse(self, data: bytes, kind: anydoc.Format) -> list[anydoc.Block]:
        document = anydoc.to_document(data, kind)  # unlike `to_markdown`, this has no hosted OCR
        self._assets = document.assets
        self._notes = {note.id: note for note in document.notes}
        return document.blocks

    def _slide(self, slide: Sequence[anydoc.Block]) -> tuple[str, list[Block]]:
        """Return a slide's title, wherever it stands among the shapes, and its other blocks."""
        titles: list[str] = []
        body: list[Block] = []
        for source in slide:
            blocks = self._with_notes([source])
            if source.kind == "block_quote" and blocks:
                blocks.insert(0, Paragraph("Speaker notes:"))
            for block in blocks:
                if isinstance(block, Heading) and source.kind == "heading":
                    titles.append(block.text)
                else:
                    body.append(Paragraph(block.text) if isinstance(block, Heading) else block)
        return " ".join(titles), body

    def _with_notes(self, sources: Iterable[anydoc.Block], depth: int = 0) -> list[Block]:
        """Put each footnote right after the block that has its mark."""
        blocks: list[Block] = []
        for source in sources:
            blocks += self._block(source, depth, self._with_notes)
            while self._due_notes:
                note = self._due_notes.pop(0)
                blocks += footnote(self._marks[note], self._blocks(self._notes[note].blocks))
        return blocks

    def _blocks(self, sources: Iterable[anydoc.Block], depth: int = 0) -> list[Block]:
        return [block for source in sources for block in self._block(source, depth, self._blocks)]

    def _block(
        self, source: anydoc.Block, depth: int, nested: Callable[[list[anydoc.Block], int], list[Block]]
    ) -> Iterator[Block]:
        if (content := source.content) is not None:
            yield from self._paragraph(self._text(content), source.level)
        elif listing := source.list:
            for number, item in enumerate(listing.items, listing.start):
                style = _NUMBER_STYLES.get(listing.marker)
                marker = item.marker_label or (f"{ordinal(number, style)}." if style else BULLET)
                if parts := item.blocks:
                    yield from list_item(self._final_text(marker), depth, nested(parts, depth + 1))
        elif table := source.table:
            yield from self._table(table)
        elif quoted := source.blocks:
            yield from nested(quoted, depth)
        elif text := source.text:
            yield from self._paragraph(formula(text) if source.kind == "math" else text)

    def _paragraph(self, text: str, heading_level: int | None = None) -> Iterator[Block]:
        """A picture or a chart follows the paragraph that it is anchored in, so no sentence is cut."""
        if words := written(self._final_text(_PLACEHOLDER.sub("", text))):
            yield Heading(words, heading_level) if heading_level else Paragraph(words)
        for placeholder in _PLACEHOLDER.findall(text):
            yield from self._held.get(placeholder, ())

    def _text(self, runs: Sequence[anydoc.Inline]) -> str:
        return "".join(map(self._run, runs, self._texts_of(runs)))

    def _run(self, run: anydoc.Inline, text: str) -> str:
        match run.kind:
            case "text":
                return struck(text) if run.style and run.style.strike else text
            case "link":
                return self._text(run.content or [])
            case "line_break":
                return "\n"
            case "math":
                return formula(text)
            case "checkbox":
                return TICKED if run.checked else UNTICKED
            case "note_ref" if run.note_id in self._notes:
                return self._mark(self._notes[run.note_id])
            case "image" if run.source and run.source.asset_id is not None:
                return self.placeholder(self._picture(self._assets[run.source.asset_id]))
        return ""

    def _picture(self, asset: anydoc.Asset) -> list[Block]:
        return self.embedded.picture(posixpath.basename(asset.origin_part), asset.data)

    def _mark(self, note: anydoc.Note) -> str:
        if note.id not in self._marks:
            self._note_counts[note.kind] += 1
            number = ordinal(self._note_counts[note.kind], "i" if note.kind == "endnote" else "1")
            self._marks[note.id] = f"[^{number}]"
            self._due_notes.append(note.id)
        return self._marks[note.id]

    def _table(self, table: anydoc.Table) -> list[Block]:
        grid: list[list[Cell]] = []
        for slots in table.grid:
            grid.append([])
            for slot in slots:
                if cell := slot.cell:
                    grid[-1].append(Cell(self._blocks(cell.blocks)))
                else:
                    grid[-1].append(grid[slot.origin_row or 0][slot.origin_col or 0])
        return prose_of(grid) if table.kind == "layout" else grid_blocks(grid, table.header_rows)


def _slides(blocks: Iterable[anydoc.Block]) -> list[tuple[list[anydoc.Block], bool]]:
    """Return each slide's blocks, and whether it is hidden."""
    slides: list[tuple[list[anydoc.Block], bool]] = []
    current: list[anydoc.Block] = []
    for block in blocks:
        end = _slide_end(block)
        if end:
            slides.append(([*current, block], end == HIDDEN_SLIDE_END))
            current = []
        elif block.kind == "block_quote" and slides and not current:  # the notes of the slide that ended
            slides[-1][0].append(block)
        else:
            current.append(block)
    return [*slides, (current, False)] if current else slides


def _slide_end(block: anydoc.Block) -> str:
    if block.list:  # a deck's master may give every text box a bullet
        block = block.list.items[-1].blocks[-1] if block.list.items[-1].blocks else block
    text = "".join(run_texts(block.content or [])).strip()
    return text if text in (SLIDE_END, HIDDEN_SLIDE_END) else ""
