"""Reads the pictures and files inside a document. One that can't be read is a warning, not an error."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import replace

from citewell.errors import InvalidArgument
from citewell_retrieval.parsing.blocks import Block, Box, Heading, Paragraph, Table
from citewell_retrieval.parsing.content import Content, File, UnreadableFile
from citewell_retrieval.parsing.formats import checked_ending, read
from citewell_retrieval.parsing.images import OCR_PIXELS, flattened, open_image
from citewell_retrieval.parsing.pdf import read_picture

WHOLE_PICTURE = Box(0, 0, 1, 1)

_MAX_PICTURE_SECONDS = 1200  # a third of what one reading of a file may take
_MAX_WARNINGS = 100
# A smaller picture is an icon, a bullet or a rule. A line of text, cut from a screen, is just larger.
_MIN_LONG_SIDE = 130  # pixels
_MIN_SHORT_SIDE = 16
_DRAWING_ENDINGS = (".emf", ".wmf", ".emz", ".wmz", ".pict", ".svg", ".svm", ".eps")


class Embedded:
    """Reads what one document holds, and collects the document's warnings."""

    def __init__(self, file: File) -> None:
        self.place = ""  # the part that is being read, such as `Slide 3`
        self._languages = file.ocr_languages
        self._deadline = min(file.picture_deadline, time.time() + _MAX_PICTURE_SECONDS)
        self._warnings: dict[str, None] = {}
        self._seen: set[tuple[bytes, Box]] = set()

    def content(self, blocks: Iterable[Block], title: str = "") -> Content:
        """Return the document, with the warnings that reading it gave."""
        all_blocks = list(blocks)
        warnings = list(self._warnings)
        if (others := len(warnings) - _MAX_WARNINGS) > 0:
            warnings[_MAX_WARNINGS:] = [f"{others:,} more parts were not read"]
        return Content(all_blocks, title, warnings=tuple(warnings))

    def warn(self, warning: str) -> None:
        self._warnings[f"{self.place}: {warning}" if self.place else warning] = None

    def picture(self, name: str, data: bytes, visible: Box = WHOLE_PICTURE) -> list[Block]:
        """Return a picture's text. A picture that is repeated, such as a logo, gives it only once."""
        key = (hashlib.sha256(data).digest(), visible)
        if key in self._seen:
            return []
        self._seen.add(key)
        try:
            blocks = self._recognize(name, data, visible)
        except (UnreadableFile, OSError, ValueError, SyntaxError) as error:  # Pillow raises the last three
            self.warn(f"The picture {name} was not read: {error}")
            return []
        # Large letters in a picture don't start a section of the document around it.
        return on_page((Paragraph(each.text) if isinstance(each, Heading) else each for each in blocks), None)

    def file(self, name: str, data: bytes, kind: str = "attachment", ending: str = "") -> list[Block]:
        """Read a file by its name's ending, unless another is given."""
        try:
            file = File(data, self._languages, picture_deadline=self._deadline)
            content = read(ending or checked_ending(name), file)
        except (InvalidArgument, UnreadableFile) as error:
            self.warn(f"The {kind} {name} was not read: {str(error).partition(';')[0]}")
            return []
        for warning in content.warnings:
            self.warn(f"In the {kind} {name}: {warning}")
        return content.blocks

    def _recognize(self, name: str, data: bytes, visible: Box) -> list[Block]:
        if name.lower().endswith(_DRAWING_ENDINGS):
            raise UnreadableFile("it is a vector drawing; paste it as a PNG picture")
        image = open_image(data)
        if max(image.size) < _MIN_LONG_SIDE or min(image.size) < _MIN_SHORT_SIDE:
            return []
        if time.time() > self._deadline:
            raise UnreadableFile("the time for the document's pictures ran out")
        image = flattened(image, OCR_PIXELS)
        width, height = image.size
        area = (visible.left * width, visible.top * height, visible.right * width, visible.bottom * height)
        return read_picture(image.crop(area), self._languages)


def on_page(blocks: Iterable[Block], page: int | None) -> list[Block]:
    """Put blocks on a page of the document that holds them, where their own boxes mean nothing."""
    return [_on_page(block, page) for block in blocks]


def _on_page(block: Block, page: int | None) -> Block:
    if not isinstance(block, Table):
        return replace(block, page=page, boxes=())
    header, *rows = (replace(row, page=page, boxes=()) for row in (block.header, *block.rows))
    return replace(block, header=header, rows=rows)
