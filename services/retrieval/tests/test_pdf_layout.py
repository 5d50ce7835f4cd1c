"""A PDF's headings, lists, columns and running headers, and where its blocks stand."""

import textwrap

import pypdfium2
import pytest

from citewell_retrieval.parsing.blocks import Heading, ListItem
from citewell_retrieval.parsing.rendering import render
from tests.support.pdfs import BODY, BOLD, HEIGHT, WIDTH, Drawing, content_of, saved_by

PARAGRAPH = " ".join(BODY)
STORIES = [
    f"The {who} get a parking space in the basement from their first day at work, and it is kept for them "
    f"for as long as they stay with the company, whatever the {who} may drive."
    for who in ("managers", "interns", "drivers")
]


def headings_of(drawing):
    return [(block.level, block.text) for block in drawing.blocks() if isinstance(block, Heading)]


def write_table(drawing, top, first_row):
    rows = [
        ("Site", "2031", "2030"),
        *((f"Depot {n}", f"{n}10", f"{n}20") for n in range(first_row, first_row + 5)),
    ]
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            drawing.write(top + 16 * row, cell, left=60 + 150 * column, font="Helvetica" if row else BOLD)


def test_headings_keep_their_levels_from_page_to_page():
    drawing = Drawing()
    pages = [
        [("Handbook", 20), ("Leave", 15), ("Sick leave", 11)],
        [("Parents", 11), ("Travel", 15), ("Hotels", 11)],
    ]
    for page in pages:
        top = 100
        for text, size in page:
            top = drawing.write(drawing.write(top, text, size=size, font=BOLD), *BODY)
        drawing.showPage()
    assert [level for level, _ in headings_of(drawing)] == [1, 2, 3, 3, 2, 3]


def test_numbers_give_levels_to_headings_that_look_alike():
    drawing = Drawing()
    top = 100
    for text in ("1 Scope", "1.1 Staff", "1.1.1 Interns", "2 Pay"):
        top = drawing.write(drawing.write(top, text, font=BOLD), *BODY)
    assert headings_of(drawing) == [(1, "1 Scope"), (2, "1.1 Staff"), (3, "1.1.1 Interns"), (1, "2 Pay")]


def test_bookmarks_show_headings_that_look_like_body_text():
    drawing = Drawing()
    top = 100
    for level, text in enumerate(["Leave", "Sick leave"]):
        drawing.bookmarkPage(text)
        drawing.addOutlineEntry(text, text, level)
        top = drawing.write(drawing.write(top, text), *BODY)
    assert headings_of(drawing) == [(1, "Leave"), (2, "Sick leave")]


@pytest.mark.parametrize(
    "bold", [["Never leave the dock door open."], ["Total due: 4,200"], ["(In millions)"], BODY], ids=str
)
def test_bold_body_text_is_no_heading(bold):
    drawing = Drawing()
    drawing.write(drawing.write(drawing.write(100, *BODY), *bold, font=BOLD), *BODY)
    assert headings_of(drawing) == []


def test_list_items_have_their_markers_and_depths():
    drawing = Drawing()
    items = [
        (60, "8.1", BODY),
        (60, "8.2", ["It ends if:"]),
        (90, "(a)", ["rent is late; or"]),
        (90, "•", BODY),
    ]
    top = 100
    for left, marker, lines in items:
        drawing.write(top, marker, left=left)
        top = drawing.write(top, *lines, left=left + 28) - 13
    assert [(type(each), each.marker, each.depth, each.text) for each in drawing.blocks()] == [
        (ListItem, "8.1", 0, PARAGRAPH),
        (ListItem, "8.2", 0, "It ends if:"),
        (ListItem, "(a)", 1, "rent is late; or"),
        (ListItem, "-", 1, PARAGRAPH),
    ]


def test_a_number_that_happens_to_start_a_line_starts_no_item():
    drawing = Drawing()
    drawing.write(100, "The number of pallets that one lorry may bring is at most", "12. More need a permit.")
    assert drawing.text().endswith("at most 12. More need a permit.")


@pytest.mark.parametrize("spacing", [1.1, 1.5, 2.2])
def test_lines_are_joined_into_paragraphs_at_any_spacing(spacing):
    drawing = Drawing()
    drawing.write(100, *BODY, *BODY, spacing=spacing)
    assert drawing.text() == f"{PARAGRAPH}\n\n{PARAGRAPH}"


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("offset", [0, 5], ids=["level", "staggered"])
@pytest.mark.parametrize("is_drawn_across", [False, True])
def test_each_column_is_read_to_its_end(count, offset, is_drawn_across):
    drawing = Drawing()
    drawing.write(80, *BODY)
    lines = [
        (row, column, line)
        for column, story in enumerate(STORIES[:count])
        for row, line in enumerate(textwrap.wrap(story, 84 // count))
    ]
    for row, column, line in sorted(lines) if is_drawn_across else lines:
        drawing.write(150 + 14 * row + offset * column, line, left=60 + 500 / count * column)
    drawing.write(300, *BODY)
    assert drawing.text().split("\n\n") == [PARAGRAPH, *STORIES[:count], PARAGRAPH]


def test_a_paragraph_goes_on_in_the_next_column():
    drawing = Drawing()
    lines = textwrap.wrap(STORIES[0], 35)
    drawing.write(100, *lines[:3])
    drawing.write(100, *lines[3:], left=320)
    assert drawing.text() == STORIES[0]


def test_labels_are_read_with_their_values_even_if_those_were_drawn_later():
    drawing = Drawing()
    labels = ["Name of the account holder:", "Address for the invoices:", "Date of the first payment:"]
    values = ["Walrus and Otter Trading Ltd", "12 Harbour Road, Wick", "the ninth of June 2031"]
    drawing.write(100, *labels)
    drawing.write(100, *values, left=300)
    text = " ".join(drawing.text().replace("|", " ").split())
    assert all(f"{label} {value}" in text for label, value in zip(labels, values, strict=True))


@pytest.mark.parametrize(
    "footer", ["{}", "- {} -", "Page {} of 44", "Form KX-410 | {}", "Form KX-410 page {}"]
)
def test_running_headers_are_kept_once_and_page_numbers_never(footer):
    drawing = Drawing()
    for number in range(41, 45):
        drawing.write(35, "Walrus Trading Ltd", size=9)
        drawing.write(100, *BODY)
        drawing.write(770, footer.format(number), size=9)
        drawing.showPage()
    kept = ["Walrus Trading Ltd", *(["Form KX-410"] if "KX" in footer else [])]
    assert drawing.text().split("\n\n") == [*kept, *[PARAGRAPH] * 4]


def test_a_running_header_that_the_body_says_too_is_left_out():
    drawing = Drawing()
    for _ in range(3):
        drawing.write(35, "The depot", size=9)
        drawing.write(100, *BODY)
        drawing.showPage()
    assert drawing.text().split("\n\n") == [PARAGRAPH] * 3


@pytest.mark.parametrize("title", ["Invoice 100{}", "Step {}", "203{}", "{}/2031", "Period {}/2031"])
def test_titles_that_count_up_are_no_page_numbers(title):
    drawing = Drawing()
    for number in range(1, 5):
        drawing.write(40, title.format(number), font=BOLD)
        drawing.write(100, *BODY)
        drawing.showPage()
    assert [block.text for block in drawing.blocks()][::2] == [title.format(number) for number in range(1, 5)]


def test_a_unit_at_the_top_of_each_page_stays_with_its_table():
    drawing = Drawing()
    for number in range(4):
        drawing.write(36, "Statement of deliveries", font=BOLD)
        drawing.write(52, "(in thousands)")
        write_table(drawing, 80, first_row=10 * number + 1)
        drawing.write(300, *BODY, f"This is the count for region {number}.")
        drawing.showPage()
    assert drawing.text().count("Statement of deliveries\n\n(in thousands)\n\n| Site | 2031 | 2030 |") == 4


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_are_on_the_ink_of_the_page_as_it_is_displayed(rotation):
    drawing = Drawing()
    drawing.write(200, *BODY)
    document = pypdfium2.PdfDocument(drawing.data())
    document[0].set_cropbox(30, 100, WIDTH - 10, HEIGHT - 50)
    document[0].set_rotation(rotation)
    data = saved_by(document)
    [paragraph] = content_of(data).blocks
    picture = pypdfium2.PdfDocument(data)[0].render().to_pil().convert("L")
    left, top, right, bottom = picture.point(lambda shade: 255 - shade).getbbox()
    boxes = paragraph.boxes
    assert (paragraph.text, paragraph.page, len(boxes)) == (PARAGRAPH, 1, 3)
    assert min(box.left for box in boxes) == pytest.approx(left / picture.width, abs=0.01)
    assert min(box.top for box in boxes) == pytest.approx(top / picture.height, abs=0.01)
    assert max(box.right for box in boxes) == pytest.approx(right / picture.width, abs=0.01)
    assert max(box.bottom for box in boxes) == pytest.approx(bottom / picture.height, abs=0.01)


def test_a_table_that_is_printed_sideways_is_read():
    drawing = Drawing()
    drawing.write(780, "Appendix")
    drawing.translate(HEIGHT, 0)
    drawing.rotate(90)
    write_table(drawing, 100, first_row=1)
    assert "| Depot 2 | 210 | 220 |" in drawing.text()


def test_a_damaged_page_is_named_and_the_others_are_read():
    drawing = Drawing()
    for word in ("walrus", "otter", "badger"):
        drawing.write(300, f"The {word} sleeps.")
        drawing.showPage()
    progress = []
    data = drawing.data().replace(b"/Count 3", b"/Count 5")
    content = content_of(data, report_progress=lambda *pages: progress.append(pages))
    assert render(content.blocks).text.count("sleeps") == 3
    assert content.warnings == (
        "Pages 4 to 5 could not be read in full: it is damaged, or built in a way that is not supported",
    )
    assert progress == [(number, 5) for number in range(1, 6)]
