"""A file that is read a range of pages at a time gives what it gives when it is read at once."""

import os
import pickle
from contextvars import copy_context
from email.message import EmailMessage
from pathlib import Path

import pytest

from citewell_retrieval.parsing import ocr_budget
from citewell_retrieval.parsing.content import File, PageRange, PagesRemain
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.ocr_budget import OcrBudget, OcrRemains
from citewell_retrieval.parsing.rendering import render
from tests.support.documents import pdf
from tests.support.paged_files import scan, scanned

HARD_FILES = Path(__file__).with_name("hard_files")
HEADED_PAGES = [f"Annual report\nThe {word} is counted here." for word in ("otter", "seal", "heron", "crab")]


def read_page_by_page(ending, data):
    saved = {}
    page_count = 1
    while len(saved) < page_count:
        with pytest.raises(PagesRemain) as paused:
            read(ending, File(data, page_range=PageRange(first=len(saved) + 1, seconds=0)))
        assert list(paused.value.pages) == [len(saved) + 1]
        saved |= paused.value.pages
        page_count = paused.value.page_count
    return saved


def join(ending, data, saved):
    """Return the content, and the numbers of the pages that had to be read for it."""
    numbers = []
    file = File(
        data, report_progress=lambda number, _: numbers.append(number), page_range=PageRange(saved=saved)
    )
    return read(ending, file), numbers


@pytest.mark.usefixtures("picture_programs")
@pytest.mark.parametrize(
    ("ending", "data"),
    [
        ("pdf", (HARD_FILES / "table_pages.pdf").read_bytes()),
        ("pdf", pdf(*HEADED_PAGES)),
        ("tiff", scanned("TIFF", scan("The walrus sleeps."), scan("The otter eats."))),
    ],
    ids=["table over pages", "running header", "tiff"],
)
def test_saved_pages_give_the_same_content(ending, data):
    whole = read(ending, File(data))
    saved = read_page_by_page(ending, data)
    assert whole.blocks
    assert join(ending, data, saved) == (whole, [])


def test_a_page_that_is_missing_or_holds_more_than_data_is_read_again():
    data = pdf(*HEADED_PAGES)
    saved = read_page_by_page("pdf", data)
    del saved[2]
    saved[3] = pickle.dumps(os.getpid)
    content, pages_read = join("pdf", data, saved)
    assert (content, pages_read) == (read("pdf", File(data)), [2, 3])


@pytest.mark.usefixtures("picture_programs")
def test_a_mail_keeps_the_ocr_of_its_attachments_between_readings(monkeypatch):
    message = EmailMessage()
    message.set_content("Scanned for you.")
    pages = scan("The walrus sleeps."), scan("The otter eats.")
    message.add_attachment(scanned("PDF", *pages), "application", "pdf", filename="scan.pdf")
    file = File(message.as_bytes())

    def read_within(budget):
        context = copy_context()
        context.run(budget.start)
        return context.run(read, "eml", file)

    with pytest.raises(OcrRemains) as forbidden:
        read_within(OcrBudget(seconds=0))
    assert not forbidden.value.results

    monkeypatch.setattr(ocr_budget, "_OCR_PER_CATCHING_UP", 0)
    with pytest.raises(OcrRemains) as paused:
        read_within(OcrBudget(seconds=0.001))
    assert len(paused.value.results) == 1
    content = read_within(OcrBudget(seconds=0.001, saved=paused.value.results))
    assert content == read("eml", file)
    assert "The walrus sleeps." in render(content.blocks).text


def test_many_pages_are_saved_even_if_one_turn_reads_them_all():
    data = pdf(*(f"Otter number {number} is counted here." for number in range(50)))
    with pytest.raises(PagesRemain) as paused:
        read("pdf", File(data, page_range=PageRange(seconds=600)))
    assert join("pdf", data, paused.value.pages) == (read("pdf", File(data)), [])
