"""What a reader takes and gives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from citewell_retrieval.parsing.blocks import Block, Heading
from citewell_retrieval.parsing.row_blocks import RowBlock

MAX_PAGES = 5000


class UnreadableFile(Exception):
    """Its message tells the person who added the file what is wrong with it."""


class ReadingPaused(Exception):
    """Nothing is wrong with the file, but it can't be finished now. Readers let this pass."""


class PagesRemain(ReadingPaused):
    """Only a range of the pages has been read. It holds each of them, serialized, by its number."""

    def __init__(self, pages: dict[int, bytes], page_count: int) -> None:
        super().__init__(pages, page_count)
        self.pages = pages
        self.page_count = page_count


@dataclass(frozen=True)
class PageRange:
    """Which pages of a PDF or a TIFF to read. By default, all of them."""

    first: int = 1
    seconds: float = math.inf  # the range ends with the page that is being read then
    saved: Mapping[int, bytes] = field(default_factory=dict)  # as `PagesRemain` gave them


ALL_PAGES = PageRange()


def _ignore_progress(pages_read: int, page_count: int) -> None:
    pass


@dataclass(frozen=True)
class File:
    data: bytes
    ocr_languages: tuple[str, ...] = ()
    report_progress: Callable[[int, int], None] = _ignore_progress  # takes the pages read, and their total
    # As a Unix time. The pictures that a document's reader meets later are named in a warning, and not read.
    picture_deadline: float = math.inf
    page_range: PageRange = ALL_PAGES


@dataclass(frozen=True)
class Content:
    blocks: list[Block]
    title: str = ""  # if the file states one
    picture: bytes | None = None  # if the file is an image: a JPEG of a size that models take
    warnings: tuple[str, ...] = ()  # each names a page or a part that could not be read
    opens_with_title: bool = True  # unlike a sheet's name, or the letterhead on a PDF's first page
    metadata: dict[str, str] = field(default_factory=dict)  # as in Markdown's front matter
    modified_time: datetime | None = None  # if the file states one that matters more than the file system's
    row_blocks: Sequence[RowBlock] = ()  # the rows of large sheets that `blocks` leaves out

    @property
    def best_title(self) -> str:
        """Return the stated title, or else the opening heading. With neither, the file's name will do."""
        opening = self.blocks[0] if self.blocks and self.opens_with_title else None
        return self.title or (opening.text if isinstance(opening, Heading) else "")


def check_page_count(count: int) -> None:
    if count > MAX_PAGES:
        raise UnreadableFile(f"it has {count:,} pages, and the limit is {MAX_PAGES:,}; split it")
