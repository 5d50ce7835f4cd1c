"""A table that goes on over pages is one table, and tables that only follow one another are not."""

import pytest
from reportlab.platypus import PageBreak

from citewell_retrieval.parsing.blocks import Table
from tests.support.pdf_tables import (
    BOLD_HEADER,
    blocks_in,
    cells_of,
    paragraph,
    table,
    tables_in,
    typeset,
    values_set,
)

HEADER = ["Site", "Orders", "Returns"]
ROWS_ON_A_PAGE = 38


def depots(count, first=1):
    return [
        [f"Depot {number}", str(100 + 7 * number), str(3 * number)] for number in range(first, first + count)
    ]


def running_lines(canvas, document):
    canvas.setFont("Helvetica", 9)
    canvas.drawString(160, 790, "Depot report")
    canvas.drawRightString(430, 790, "Internal")
    canvas.drawString(160, 50, "Acme Ltd")
    canvas.drawRightString(430, 50, f"Page {document.page}")


@pytest.mark.parametrize("count", [2 * ROWS_ON_A_PAGE, 100])
@pytest.mark.parametrize("repeats_header", [False, True])
@pytest.mark.parametrize("style", ["borderless", "grid", "stripes"])
def test_a_long_table_is_one_table_whose_rows_know_their_places(style, repeats_header, count):
    cells = [HEADER, *depots(count)]
    long_table = table(cells, style, values_set("RIGHT"), colWidths=90, repeatRows=int(repeats_header))

    blocks = blocks_in(typeset(long_table, on_page=running_lines))

    (found,) = [block for block in blocks if isinstance(block, Table)]
    assert cells_of(found) == cells
    places = [(row.page, row.boxes[0].top) for row in found.rows]
    assert places == sorted(set(places))
    assert {page for page, _ in places} == {1, 2, 3}


@pytest.mark.parametrize("style", ["borderless", "grid"])
def test_a_row_of_words_at_the_top_of_a_page_is_not_taken_for_a_header(style):
    cells = [["Name", "Team", "Office"], *([f"Person {number}", "Sales", "Leeds"] for number in range(50))]

    assert tables_in(typeset(table(cells, style, BOLD_HEADER, colWidths=90))) == [cells]


@pytest.mark.parametrize("style", ["borderless", "grid"])
def test_a_column_that_is_blank_on_the_next_page_keeps_its_place(style):
    cells = [HEADER, *depots(ROWS_ON_A_PAGE - 1), ["Depot A", "", "12"], ["Depot B", "", "15"]]

    assert tables_in(typeset(table(cells, style, values_set("RIGHT"), colWidths=90))) == [cells]


@pytest.mark.parametrize(
    "note", ["Table 4: Depots (continued)", "Table 4: Depots", "Continued from previous page"]
)
def test_a_repeated_title_or_a_note_does_not_part_a_table(note):
    first = table([HEADER, *depots(5)], "three rules")
    second = table([HEADER, *depots(5, first=6)], "three rules")

    pdf = typeset(paragraph("Table 4: Depots"), first, PageBreak(), paragraph(note), second)

    assert tables_in(pdf) == [[HEADER, *depots(10)]]
    assert blocks_in(pdf)[0].text == "Table 4: Depots"


@pytest.mark.parametrize("style", ["borderless", "grid"])
@pytest.mark.parametrize(
    ("title", "header"),
    [("Last year", HEADER), ("", ["Site", "Staff", "Vans"]), ("", ["Site", "2030", "2031"])],
)
def test_another_title_or_header_starts_another_table(style, title, header):
    first = [HEADER, *depots(ROWS_ON_A_PAGE - 1)]
    second = [header, *depots(5)]
    between = [PageBreak(), paragraph(title)] if title else [PageBreak()]

    pdf = typeset(table(first, style, colWidths=90), *between, table(second, style, colWidths=90))

    assert tables_in(pdf) == [first, second]


def test_a_label_at_the_top_of_a_page_is_a_row():
    cells = [HEADER, *depots(ROWS_ON_A_PAGE - 1), ["Closed depots", "", ""], *depots(3, first=50)]

    assert tables_in(typeset(table(cells, "borderless", values_set("RIGHT"), colWidths=90))) == [cells]
