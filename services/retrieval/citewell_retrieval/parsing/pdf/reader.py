"""Reads a PDF page by page, and says which pages it could not read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby

import pypdfium2

from citewell_retrieval.parsing.archives import NEEDS_PASSWORD
from citewell_retrieval.parsing.content import Content, File, UnreadableFile, check_page_count
from citewell_retrieval.parsing.pdf.extraction import extract
from citewell_retrieval.parsing.pdf.headings import Bookmarks, bookmark_key
from citewell_retrieval.parsing.pdf.layout import Part, lay_out, lay_out_aside, with_inserted
from citewell_retrieval.parsing.pdf.page import Page
from citewell_retrieval.parsing.pdf.scans import ScanReader
from citewell_retrieval.parsing.pdf.structure import blocks_of

_ILLEGIBLE = "OCR could read little or none of it; it may be handwritten, blurred or in another language"
_DAMAGED = "it is damaged, or built in a way that is not supported"
_XFA = "The form's fields were not read: it is an XFA form; print it to PDF and add that"


def read_pdf(file: File) -> Content:
    with _open(file.data) as document:
        page_count = len(document)
        check_page_count(page_count)
        reader = _PageReader(document, file.ocr_languages)
        pages = []
        for number in range(1, page_count + 1):
            pages.append(reader.read(number))
            file.report_progress(number, page_count)
        blocks = blocks_of(pages, _bookmarks(document), reader.usual_size)
        warnings = [_warning(numbers, reason) for reason, numbers in reader.problems.items()]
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


class _PageReader:
    def __init__(self, document: pypdfium2.PdfDocument, ocr_languages: Sequence[str]) -> None:
        self.problems: dict[str, list[int]] = defaultdict(list)  # the pages, by what is wrong with them
        self._document = document
        self._scans = ScanReader(ocr_languages)
        self._sizes: Counter[float] = Counter()

    @property
    def usual_size(self) -> float:
        return max(self._sizes, key=self._sizes.__getitem__, default=0)

    def read(self, number: int) -> list[Part]:
        try:
            with closing(self._document[number - 1]) as page:
                return self._parts(page, number)
        except MemoryError:
            raise
        except Exception:  # noqa: BLE001 - one odd page must not cost the others
            self.problems[_DAMAGED].append(number)
            return []

    def _parts(self, page: pypdfium2.PdfPage, number: int) -> list[Part]:
        extracted = extract(page, number)
        parts = self._lay_out(extracted.body)
        try:
            for scan in self._scans.read(page, extracted):
                parts = with_inserted(parts, self._lay_out(scan.page))
                if scan.is_illegible:
                    self.problems[_ILLEGIBLE].append(number)
        except UnreadableFile as error:
            self.problems[str(error)].append(number)
        return parts + [part for aside in extracted.asides for part in lay_out_aside(aside)]

    def _lay_out(self, page: Page) -> list[Part]:
        self._sizes.update([word.size for word in page.words])
        return lay_out(page)


def _bookmarks(document: pypdfium2.PdfDocument) -> Bookmarks:
    bookmarks: Bookmarks = {}
    for bookmark in document.get_toc():
        destination = bookmark.get_dest()
        index = destination.get_index() if destination else None
        if index is not None:
            bookmarks.setdefault((index + 1, bookmark_key(bookmark.get_title())), bookmark.level)
    return bookmarks


def _warning(numbers: Sequence[int], reason: str) -> str:
    pages = "Pages" if len(set(numbers)) > 1 else "Page"
    return f"{pages} {', '.join(_ranges(numbers))} could not be read in full: {reason}"


def _ranges(numbers: Sequence[int]) -> Iterator[str]:
    for _, group in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in group)
        yield f"{first} to {rest[-1]}" if rest else str(first)
