"""Reads a PDF page by page, and says which pages it could not read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

import pypdfium2

from citewell_retrieval.parsing.archives import NEEDS_PASSWORD
from citewell_retrieval.parsing.content import Content, File, ReadingPaused, UnreadableFile
from citewell_retrieval.parsing.page_ranges import read_pages
from citewell_retrieval.parsing.pdf.extraction import extract
from citewell_retrieval.parsing.pdf.headings import Bookmarks, bookmark_key
from citewell_retrieval.parsing.pdf.layout import Part, lay_out, lay_out_aside, with_inserted
from citewell_retrieval.parsing.pdf.page import Page
from citewell_retrieval.parsing.pdf.scans import ScanReader
from citewell_retrieval.parsing.pdf.structure import blocks_of

_ILLEGIBLE = "OCR could read little or none of it; it may be handwritten, blurred or in another language"
_DAMAGED = "it is damaged, or built in a way that is not supported"
_XFA = "The form's fields were not read: it is an XFA form; print it to PDF and add that"


@dataclass
class _ReadPage:
    parts: list[Part] = field(default_factory=list)
    sizes: list[tuple[float, int]] = field(default_factory=list)  # how many words have each font size
    problems: list[str] = field(default_factory=list)

    def add_sizes(self, page: Page) -> None:
        self.sizes += Counter([word.size for word in page.words]).items()


def read_pdf(file: File) -> Content:
    with _open(file.data) as document:
        read_page = partial(_read_page, document, ScanReader(file.ocr_languages))
        pages = read_pages(file, len(document), read_page)
        blocks = blocks_of([page.parts for page in pages], _bookmarks(document), _usual_size(pages))
        warnings = _warnings(pages)
        if document.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
            warnings.append(_XFA)
        # The first heading is often that of a form or a letterhead, and says less than the file's name.
        return Content(blocks, warnings=tuple(warnings), opens_with_title=False)


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise UnreadableFile(NEEDS_PASSWORD) from None
        raise
    document.init_forms()
    return document


def _read_page(document: pypdfium2.PdfDocument, scans: ScanReader, number: int) -> _ReadPage:
    try:
        with closing(document[number - 1]) as page:
            return _lay_out_page(page, scans, number)
    except (MemoryError, ReadingPaused):
        raise
    except Exception:  # noqa: BLE001 - one odd page must not cost the others
        return _ReadPage(problems=[_DAMAGED])


def _lay_out_page(page: pypdfium2.PdfPage, scans: ScanReader, number: int) -> _ReadPage:
    extracted = extract(page, number)
    read = _ReadPage(lay_out(extracted.body))
    read.add_sizes(extracted.body)
    try:
        for scan in scans.read(page, extracted):
            read.parts = with_inserted(read.parts, lay_out(scan.page))
            read.add_sizes(scan.page)
            if scan.is_illegible:
                read.problems.append(_ILLEGIBLE)
    except UnreadableFile as error:
        read.problems.append(str(error))
    read.parts += [part for aside in extracted.asides for part in lay_out_aside(aside)]
    return read


def _usual_size(pages: Sequence[_ReadPage]) -> float:
    words: Counter[float] = Counter()
    for page in pages:
        for size, count in page.sizes:
            words[size] += count
    return max(words, key=words.__getitem__, default=0)


def _bookmarks(document: pypdfium2.PdfDocument) -> Bookmarks:
    bookmarks: Bookmarks = {}
    for bookmark in document.get_toc():
        destination = bookmark.get_dest()
        index = destination.get_index() if destination else None
        if index is not None:
            bookmarks.setdefault((index + 1, bookmark_key(bookmark.get_title())), bookmark.level)
    return bookmarks


def _warnings(pages: Sequence[_ReadPage]) -> list[str]:
    numbers_by_problem = defaultdict(list)
    for number, page in enumerate(pages, 1):
        for problem in page.problems:
            numbers_by_problem[problem].append(number)
    return [_warning(numbers, problem) for problem, numbers in numbers_by_problem.items()]


def _warning(numbers: Sequence[int], reason: str) -> str:
    pages = "Pages" if len(set(numbers)) > 1 else "Page"
    return f"{pages} {', '.join(_ranges(numbers))} could not be read in full: {reason}"


def _ranges(numbers: Sequence[int]) -> Iterator[str]:
    for _, group in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in group)
        yield f"{first} to {rest[-1]}" if rest else str(first)
