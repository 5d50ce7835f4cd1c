"""Reads a long file a range of pages at a time.

A reader makes something of each page alone, and then joins all the pages. Only the first part is split, so
tables over pages and running headers come out as they do when the file is read at once.
"""

import math
import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import is_dataclass
from io import BytesIO
from typing import Any, TypeVar

from citewell_retrieval.parsing.content import File, PagesRemain, check_page_count

P = TypeVar("P")

_MANY_PAGES = 50  # embedding so many takes several turns, and none of those should read them again


def read_pages(file: File, page_count: int, read_page: Callable[[int], P]) -> list[P]:
    """Return all the pages, or raise `PagesRemain` with those of the file's `page_range`."""
    check_page_count(page_count)
    wanted = file.page_range
    deadline = time.monotonic() + wanted.seconds
    pages: dict[int, P] = {}
    for number, saved in wanted.saved.items():
        with suppress(pickle.UnpicklingError):  # then it is read again
            pages[number] = _PageLoader(BytesIO(saved)).load()
    for number in range(wanted.first, page_count + 1):
        if number not in pages:
            pages[number] = read_page(number)
            file.report_progress(number, page_count)
        if time.monotonic() > deadline:
            break
    is_worth_saving = page_count >= _MANY_PAGES and wanted.seconds < math.inf
    if len(pages) < page_count or is_worth_saving:
        raise PagesRemain({number: pickle.dumps(page) for number, page in pages.items()}, page_count)
    return [pages[number] for number in sorted(pages)]


class _PageLoader(pickle.Unpickler):
    """Builds only the readers' own records, so that nothing in the file store can run as code."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith(f"{__package__}.") and name.isidentifier():
            found = super().find_class(module, name)
            if isinstance(found, type) and (is_dataclass(found) or issubclass(found, tuple)):
                return found
        raise pickle.UnpicklingError(f"a saved page may not hold {module}.{name}")
