"""Tables that a browser has printed, whose cells wrap, are centered in their rows, or run from the right."""

import pytest

from citewell_retrieval.parsing.blocks import Table
from tests.support.pdf_tables import blocks_in, tables_in

PAGE = """
    @page { size: A4; margin: 2cm }
    body, table { font: 10pt sans-serif }
    table { border-collapse: collapse; width: 100% }
    td, th { padding: 5px 8px; text-align: start }
    tr { break-inside: avoid }
    .break { break-before: page }
"""
STYLES = {
    "borderless": "",
    "grid": "td, th { border: 1px solid }",
    "stripes": "tr:nth-child(even) { background: #ddd }",
}
BROWSER_DEFAULTS = """
    table { border-collapse: separate; width: auto }
    td, th { padding: 1px }
    th { text-align: center }
"""
PAYMENT = "Direct debit to Northern Gas and Water for the March quarter, with Reference 850012345 and Meter 7"


@pytest.fixture
def printed(chromium):
    def pdf_of(body, css=""):
        with chromium.new_page() as page:
            page.set_content(f"<!doctype html><style>{PAGE}{css}</style>{body}")
            return page.pdf(prefer_css_page_size=True, print_background=True)

    return pdf_of


def html_table(cells, *, direction="ltr", break_before=None, repeats_header=False):
    header = "<tr>" + "".join(f"<th>{name}" for name in cells[0])
    rows = [
        ("<tr class=break>" if number == break_before else "<tr>") + "".join(f"<td>{cell}" for cell in row)
        for number, row in enumerate(cells[1:], 1)
    ]
    return (
        f"<table dir={direction}>{'<thead>' if repeats_header else ''}{header}<tbody>{''.join(rows)}</table>"
    )


def statement(count, text="Card payment"):
    amounts = (["12.50", ""], ["", "340.00"])
    rows = [[f"{day}&nbsp;March", text, *amounts[day % 2]] for day in range(1, count + 1)]
    return [["Date", "Description", "Debit", "Credit"], *rows]


def as_read(cells):
    return [[cell.replace("&nbsp;", " ") for cell in row] for row in cells]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("lines", [1, 2])
def test_cells_that_are_centered_in_their_rows_stay_in_them(printed, style, lines):
    cells = statement(5, " ".join([PAYMENT] * lines))

    assert tables_in(printed(html_table(cells), STYLES[style])) == [as_read(cells)]


def test_a_repeated_header_takes_nothing_from_a_tall_row_under_it(printed):
    cells = statement(40, PAYMENT)

    assert tables_in(printed(html_table(cells, repeats_header=True))) == [as_read(cells)]


def test_a_row_that_the_page_has_cut_is_whole_and_debits_stay_apart_from_credits(printed):
    cells = statement(8)
    pdf = printed(html_table([*cells[:5], ["", "and its reference", "", ""], *cells[5:]], break_before=5))

    cells[4][1] += " and its reference"
    assert tables_in(pdf) == [as_read(cells)]


def test_a_label_at_the_top_of_a_page_is_a_row_of_its_own(printed):
    header, *rows = statement(8)
    cells = [header, *rows[:4], ["", "Savings", "", ""], *rows[4:]]

    assert tables_in(printed(html_table(cells, break_before=5))) == [as_read(cells)]


@pytest.mark.parametrize("font", ["12pt serif", "10pt sans-serif", "9pt monospace"])
@pytest.mark.parametrize(
    "cells",
    [
        statement(6),
        statement(90),
        statement(4, PAYMENT),
        [
            ["Name", "Mon", "Tue", "Wed"],
            ["Night guard", "X", "", ""],
            ["Cook", "", "", "X"],
            ["Driver", "", "X", ""],
        ],
    ],
    ids=["short", "over pages", "wrapped", "marks"],
)
def test_columns_stay_apart_in_a_table_that_has_no_style(printed, cells, font):
    css = f"{BROWSER_DEFAULTS} table {{ font: {font} }}"

    assert tables_in(printed(html_table(cells), css)) == [as_read(cells)]


@pytest.mark.parametrize(
    ("font", "alignment"),
    [("12pt serif", "justify"), ("10pt sans-serif", "justify"), ("9pt monospace", "left")],
)
@pytest.mark.parametrize("width", ["5cm", "17cm"])
def test_prose_beside_a_table_is_no_part_of_it(printed, font, alignment, width):
    cells = statement(4)
    prose = f"<p>{f'{PAYMENT} was <b>Paid</b> on <i>3 May</i> 2030. ' * 4}</p>"

    pdf = printed(
        prose + html_table(cells) + prose, f"p {{ font: {font}; width: {width}; text-align: {alignment} }}"
    )

    assert tables_in(pdf) == [as_read(cells)]


def test_a_name_over_three_columns_reaches_them_all(printed):
    names = ["Single", "Couple", "Family"]
    rows = [["Basic", "40", "75", "110", "300"], ["Plus", "65", "", "180", "340"]]
    top = "<tr><th rowspan=2>Plan<th colspan=3 style='text-align: center'>Employee pays<th rowspan=2>Employer"
    body = html_table([names, *rows]).replace("<tr>", top + "<tr>", 1)

    header = ["Plan", *(f"Employee pays {name}" for name in names), "Employer"]
    assert tables_in(printed(body, "td, th { text-align: end }")) == [[header, *rows]]


def test_marks_keep_their_columns_on_a_page_without_the_header(printed):
    rows = [[f"Guard {number}", *("X" * (number % 3 == day) for day in range(3))] for number in range(45)]
    cells = [["Name", "Monday", "Tuesday", "Friday"], *rows]

    assert tables_in(printed(html_table(cells))) == [cells]


@pytest.mark.parametrize("left_over", [1, 2, 3])
def test_the_last_rows_on_a_new_page_join_their_table(printed, left_over):
    cells = statement(6 + left_over)

    assert tables_in(printed(html_table(cells, break_before=7))) == [as_read(cells)]


@pytest.mark.parametrize(
    "cells",
    [
        [["Site", "Manager", "Town"], ["North", "Head of sales", "Oslo"], ["South", "Deputy", "Rome"]],
        [["Site", "Orders", "Returns"], ["North", "120", "4"], ["South", "95", "7"]],
    ],
)
def test_a_header_that_stands_apart_at_the_top_of_the_page_is_no_running_header(printed, cells):
    css = "@page { margin-top: 1cm } th { padding-bottom: 24px } td { padding: 1px 8px }"

    assert tables_in(printed(html_table(cells), css)) == [cells]


def test_details_under_names_in_the_same_type_are_a_table(printed):
    cells = [["Invoice", "Date", "Due", "Customer"], ["INV-2041", "3 March 2030", "2 April 2030", "Acme"]]

    assert tables_in(printed(html_table(cells), "th { font-weight: normal }")) == [cells]


@pytest.mark.parametrize("style", STYLES)
def test_a_right_to_left_table_starts_with_its_labels(printed, style):
    arabic = [["البند", "مدين", "دائن"], ["إيجار المكتب", "1,200", ""], ["مبيعات نقدية", "", "900"]]
    english = [["Item", "Debit", "Credit"], ["Rent", "1,200", ""], ["Sales", "", "900"]]
    css = STYLES[style] + "table { margin-bottom: 3cm }"

    pdf = printed(html_table(arabic, direction="rtl") + html_table(english), css)

    assert tables_in(pdf) == [arabic, english]
    first = next(block for block in blocks_in(pdf) if isinstance(block, Table))
    assert first.rows[0].boxes[0].right > 0.85


def test_text_with_code_in_the_columns_of_a_page_is_no_table(printed):
    step = "<h4>Step {1} of the {0}: All Rows in a File</h4><pre>Sum({0}_{1}, Rows, Columns, Sheet);</pre>"
    columns = ("".join(step.format(name, number) for number in range(8)) for name in ("import", "export"))
    body = "".join(f"<div>{column}</div>" for column in columns)

    blocks = blocks_in(printed(body, "div { float: left; width: 50% }"))

    assert not any(isinstance(block, Table) for block in blocks)
    text = " ".join(block.text for block in blocks)
    assert text.index("import_7") < text.index("export_0")
