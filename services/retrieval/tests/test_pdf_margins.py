"""What a PDF's page breaks must not cost: values at the edges of pages, and words that are split."""

import pytest

from tests.support.pdfs import BODY, BOLD, Drawing


def pages_ending_in(texts, top=750, label=None):
    drawing = Drawing()
    for text in texts:
        drawing.write(200, *BODY)
        if label:
            drawing.write(top - 18, label)
        drawing.write(top, text)
        drawing.showPage()
    return drawing


def lines_by_page(drawing):
    return {(block.page, block.text) for block in drawing.blocks()}


@pytest.mark.parametrize(
    ("texts", "top"),
    [
        (["Total due 410", "Total due 411", "Total due 90"], 750),
        ([f"Invoice no. | {number}" for number in range(101, 109)], 40),
        (["Score 7/10", "Score 8/10"], 750),
        (["25", "26", "14"], 420),
        (["Approved", "Approved", "Rejected", "Approved", "Approved", "Rejected"], 750),
    ],
)
def test_values_that_happen_to_count_up_or_repeat_stay_on_their_pages(texts, top):
    assert set(enumerate(texts, 1)) <= lines_by_page(pages_ending_in(texts, top))


def test_a_value_under_its_label_is_no_page_number():
    assert pages_ending_in(["1"], label="Units ordered:").text().split()[-2:] == ["ordered:", "1"]


def test_a_running_header_is_kept_again_when_it_comes_back():
    names = ["Account of Ann"] * 3 + ["Account of Bob"] * 3 + ["Account of Ann"] * 3
    kept = sorted(line for line in lines_by_page(pages_ending_in(names, top=40)) if line[1] in names)
    assert kept == [(1, "Account of Ann"), (4, "Account of Bob"), (7, "Account of Ann")]


def test_left_and_right_pages_may_have_their_own_headers():
    text = pages_ending_in(["Depot manual", "Second edition"] * 4, top=40).text()
    assert (text.count("Depot manual"), text.count("Second edition")) == (1, 1)


def test_a_word_that_a_page_break_splits_is_whole():
    drawing = Drawing()
    drawing.write(600, *BODY[:2], "and once on the floor, before they go to the ware-")
    drawing.write(770, "1")
    drawing.showPage()
    drawing.write(100, "house for the night.")
    assert drawing.text().endswith("go to the warehouse\n\nfor the night.")


def test_a_line_at_the_right_margin_does_not_run_into_the_title_below_it():
    drawing = Drawing()
    drawing.write(50, "Table of Contents", left=480)
    drawing.write(66, "Cash flows", font=BOLD)
    drawing.write(100, *BODY)
    assert [block.text for block in drawing.blocks()][:2] == ["Table of Contents", "Cash flows"]
