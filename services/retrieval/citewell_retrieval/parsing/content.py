"""What a reader takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass

from citewell_retrieval.parsing.blocks import Block

MAX_PAGES = 5000


class UnreadableFile(Exception):
    """Its message tells the person who added the file what is wrong with it."""


def _ignore_progress(pages_read: int, page_count: int) -> None:
    pass


@dataclass(frozen=True)
class File:
    data: bytes
    ocr_languages: tuple[str, ...] = ()
    report_progress: Callable[[int, int], None] = _ignore_progress  # takes the pages read, and their total


@dataclass(frozen=True)
class Content:
    blocks: list[Block]
    title: str = ""  # by default, the heading that the blocks start with
    picture: bytes | None = None  # if the file is an image: a JPEG of a size that models take
    warnings: tuple[str, ...] = ()  # each names a page or a part that could not be read


def check_page_count(count: int) -> None:
    if count > MAX_PAGES:
        raise UnreadableFile(f"it has {count:,} pages, and the limit is {MAX_PAGES:,}; split it")
