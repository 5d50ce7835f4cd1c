"""A PDF's tables are read cell by cell, however they are typeset, and nothing else is taken for one."""

import io
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab import platypus
from reportlab.lib import colors
from reportlab.lib.enums import TA_JUSTIFY
from reportlab.pdfgen.canvas import Canvas

from citewell_common.onnx_files import onnx_files
from citewell_retrieval.parsing.blocks import Table
from citewell_retrieval.parsing.passages import passages_of
from citewell_retrieval.parsing.rendering import render
from citewell_retrieval.parsing.splitting import Splitter
from tests.support.pdf_tables import (
    BOLD_HEADER,
    NO_PADDING,
    STYLES,
    blocks_in,
    on_one_line,
    paragraph,
    table,
    tables_in,
    typeset,
    values_set,
)

LEDGER = [
    ["Item", "Debit", "Credit"],
    ["Roof repair", "900", ""],
    ["Grant", "", "400"],
    ["Deposit", "", "1,250"],
    ["Cleaning", "75", ""],
]
PROSE = (
    "The board met in the spring and agreed that every depot should report its orders once a month, so that "
    "the head office can plan the deliveries and the staff well before the busy season starts in the autumn. "
) * 3


@pytest.mark.parametrize("alignment", ["LEFT", "RIGHT", "CENTER"])
@pytest.mark.parametrize("style", STYLES)
def test_blank_cells_keep_their_columns(style, alignment):
    pdf = typeset(
        paragraph(PROSE), table(LEDGER, style, values_set(alignment), colWidths=90), paragraph(PROSE)
    )

    assert tables_in(pdf) == [LEDGER]


@pytest.mark.parametrize("name_alignment", ["LEFT", "CENTER"])
def test_a_name_need_not_stand_right_over_its_amounts(name_alignment):
    names = ("ALIGN", (1, 0), (-1, 0), name_alignment)
    cells = [["Item", "2030", "2031"], ["Rent", "9", "12"], ["Power", "4", "5"], ["Water", "1", "2"]]

    assert tables_in(typeset(table(cells, "borderless", values_set("RIGHT"), names, colWidths=80))) == [cells]


@pytest.mark.parametrize("style", ["borderless", "grid", "stripes"])
def test_a_sparse_table_keeps_rows_without_labels_and_a_column_without_values(style):
    cells = [
        ["Product", "Location", "Expected", "Actual", "Damaged", "Status"],
        ["SKU-8847", "A-12", "450", "", "", ""],
        ["", "B-07", "", "289", "", ""],
        ["SKU-4563", "D-22", "", "156", "", "CRITICAL"],
        ["", "", "180", "", "", ""],
        ["", "", "", "935", "", "OK"],
    ]

    assert tables_in(typeset(table(cells, style, BOLD_HEADER, colWidths=75, rowHeights=28))) == [cells]


@pytest.mark.parametrize("position", ["TOP", "MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("style", ["borderless", "grid", "rules between rows", "stripes"])
def test_a_cell_of_several_lines_is_one_cell(style, position):
    cells = [
        ["Expense", "Rule", "Limit"],
        ["Hotel", "Book through the travel desk", "150"],
        ["Meals with\nClients", "Name each guest on the\nExpense Form and keep\nthe receipt", "80"],
        ["Taxi", "Only after the last train", "40"],
        ["Rail", "Second class", "120"],
        ["Parking", "At airports and at\nrailway stations", "25"],
    ]
    pdf = typeset(table(cells, style, BOLD_HEADER, ("VALIGN", (0, 0), (-1, -1), position)))

    assert tables_in(pdf) == [on_one_line(cells)]


@pytest.mark.parametrize("style", ["borderless", "grid", "three rules", "rules between columns"])
def test_a_table_of_words_alone_is_read(style):
    cells = [
        ["Role", "Approves", "Deputy"],
        ["Team lead", "Leave and travel within\nthe country", "Another lead"],
        ["Director", "Hiring", ""],
        ["Treasurer", "Loans, leases and\nguarantees", "Controller"],
        ["Board", "Acquisitions", "Nobody"],
    ]

    assert tables_in(typeset(table(cells, style, BOLD_HEADER, ("VALIGN", (0, 0), (-1, -1), "TOP")))) == [
        on_one_line(cells)
    ]


def statement(style):
    """Return a cash-flow statement as filings set it, with the signs in columns of their own."""
    cells = [
        ["", "Years ended December 31,", "", "", "", "", ""],
        ["", "2031", "", "", "2030", "", ""],
        ["Operating activities:", "", "", "", "", "", ""],
        ["Net income", "$", "5,363", "", "$", "(4,869", ")"],
        ["Adjustments to reconcile net income to the net cash provided by operations:", *[""] * 6],
        ["Depreciation", "", "1,488", "", "", "—", ""],
        ["Gain on the sale of businesses, net of\nthe cash sold", "", "(545", ")", "", "", ""],
        ["", "", "", "", "", "", ""],
        ["Investing activities", "", "", "", "", "", ""],
        ["Purchases of equipment", "$", "(1,577", ")", "$", "1,373", ""],
        ["Share of sales", "", "4.8", "%", "", "4.3", "%"],
    ]
    return table(
        cells,
        style,
        *NO_PADDING,
        *(("SPAN", start, end) for start, end in [((1, 0), (6, 0)), ((1, 1), (3, 1)), ((4, 1), (6, 1))]),
        ("ALIGN", (1, 0), (-1, 1), "CENTER"),
        *(("ALIGN", (column, 2), (column, -1), "RIGHT") for column in (2, 5)),
        ("LEFTPADDING", (1, 0), (-1, -1), 0),
        ("RIGHTPADDING", (1, 0), (-1, -1), 0),
        colWidths=[260, 10, 60, 14, 10, 60, 14],
    )


@pytest.mark.parametrize("style", ["borderless", "stripes"])
def test_a_financial_statement_is_one_table_after_its_title_and_unit(style):
    title = paragraph("Statements of Cash Flows", fontName="Helvetica-Bold", alignment=1)
    pdf = typeset(paragraph(PROSE), title, paragraph("(In millions)", alignment=1), statement(style))

    assert tables_in(pdf) == [
        [
            ["", "Years ended December 31, 2031", "Years ended December 31, 2030"],
            ["Operating activities:", "", ""],
            ["Net income", "$5,363", "$(4,869)"],
            ["Adjustments to reconcile net income to the net cash provided by operations:", "", ""],
            ["Depreciation", "1,488", "—"],
            ["Gain on the sale of businesses, net of the cash sold", "(545)", ""],
            ["Investing activities", "", ""],
            ["Purchases of equipment", "$(1,577)", "$1,373"],
            ["Share of sales", "4.8%", "4.3%"],
        ]
    ]
    assert [block.text for block in blocks_in(pdf)[1:3]] == ["Statements of Cash Flows", "(In millions)"]


@pytest.mark.parametrize("dots", ["." * 30, " ." * 15])
def test_dot_leaders_are_left_out(dots):
    cells = [["", "2031", "2030"], ["Sales", "1,200", "1,100"], ["Costs", "800", "750"], ["Tax", "90", "85"]]
    dotted = [cells[0], *([label + dots, *values] for label, *values in cells[1:])]

    assert tables_in(typeset(table(dotted, "borderless", values_set("RIGHT")))) == [cells]


@pytest.mark.parametrize("second_names", [["Units", "Value"], ["Orders", "Returns"]])
@pytest.mark.parametrize(
    ("style", "commands"),
    [
        ("grid", []),
        ("borderless", []),
        (
            "borderless",
            [
                ("LINEBELOW", (1, 0), (2, 0), 0.5, colors.black),
                ("LINEBELOW", (3, 0), (4, 0), 0.5, colors.black),
            ],
        ),
    ],
)
def test_a_name_that_spans_columns_reaches_each_of_them(style, commands, second_names):
    rows = [["North", "12", "3,400", "15", "4,100"], ["South", "7", "1,900", "", "2,050"]]
    cells = [["", "2030", "", "2031", ""], ["Region", "Units", "Value", *second_names], *rows]
    spans = [("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0))]
    pdf = typeset(table(cells, style, values_set("CENTER"), *spans, *commands, colWidths=70))

    header = ["Region", "2030 Units", "2030 Value", *(f"2031 {name}" for name in second_names)]
    assert tables_in(pdf) == [[header, *rows]]


@pytest.mark.parametrize("style", ["borderless", "grid", "three rules"])
def test_a_name_of_several_lines_stays_in_its_column(style):
    cells = [
        ["Depot", "Orders", "Average\norder\nvalue", "Staff"],
        ["Leeds", "120", "45.10", "12"],
        ["York", "95", "51.75", "9"],
    ]

    assert tables_in(typeset(table(cells, style, values_set("RIGHT"), colWidths=80))) == [on_one_line(cells)]


def test_a_merged_cell_holds_for_each_row_and_column_that_it_covers():
    cells = [
        ["Country", "City", "Day", "Night"],
        ["France", "Paris", "Open", ""],
        ["", "Lyon", "Open", "Closed"],
    ]
    pdf = typeset(table(cells, "grid", ("SPAN", (0, 1), (0, 2)), ("SPAN", (2, 1), (3, 1))))

    assert tables_in(pdf) == [
        [cells[0], ["France", "Paris", "Open", "Open"], ["France", "Lyon", "Open", "Closed"]]
    ]


def test_a_title_in_the_grid_stands_before_the_table():
    pdf = typeset(table([["Parish accounts", "", ""], *LEDGER], "grid", ("SPAN", (0, 0), (-1, 0))))

    assert blocks_in(pdf)[0].text == "Parish accounts"
    assert tables_in(pdf) == [LEDGER]


@pytest.mark.parametrize("is_below", [False, True])
@pytest.mark.parametrize("style", ["borderless", "grid"])
def test_each_caption_comes_before_its_table(style, is_below):
    story = [paragraph(PROSE)]
    for caption in ("Table 1: Church", "Table 2: Hall"):
        parts = [paragraph(caption), table(LEDGER, style)]
        story += [*(reversed(parts) if is_below else parts), platypus.Spacer(0, 20)]

    order = ["table" if isinstance(block, Table) else block.text for block in blocks_in(typeset(*story))[1:]]
    assert order == ["Table 1: Church", "table", "Table 2: Hall", "table"]


def test_a_new_header_starts_a_new_table():
    second = [["Fund", "Opening", "Closing"], ["Roof", "5,000", "4,100"], ["Organ", "300", "320"]]
    tables = [table(cells, "borderless", values_set("RIGHT"), colWidths=90) for cells in (LEDGER, second)]

    assert tables_in(typeset(tables[0], platypus.Spacer(0, 14), tables[1])) == [LEDGER, second]


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("style", ["borderless", "grid"])
def test_a_table_in_one_column_of_a_page_takes_nothing_from_the_other(style, side):
    columns = [[paragraph(PROSE)], [paragraph(PROSE)]]
    columns[side].insert(0, table(LEDGER, style, values_set("RIGHT"), colWidths=65))
    page = table([columns], "borderless", ("VALIGN", (0, 0), (-1, -1), "TOP"), colWidths=225)

    assert tables_in(typeset(page)) == [LEDGER]


@pytest.mark.parametrize("alignment", [0, TA_JUSTIFY])
@pytest.mark.parametrize("count", [2, 3])
def test_prose_in_columns_is_no_table(count, alignment):
    columns = [paragraph(PROSE, alignment=alignment) for _ in range(count)]

    assert tables_in(typeset(table([columns], colWidths=450 / count))) == []


@pytest.mark.parametrize(
    "markers", [["•"] * 3, ["1.", "2.", "3."], ["(a)", "(b)", "(c)"], ["8.1", "8.2", "8.3"]]
)
def test_a_list_is_no_table(markers):
    items = ["Lock the door", "Set the alarm", "Return the key to the office"]

    assert tables_in(typeset(table([list(item) for item in zip(markers, items, strict=True)]))) == []


def test_a_chart_is_no_table():
    output = io.BytesIO()
    canvas = Canvas(output)
    canvas.grid([100, 200, 300, 400, 500], [400, 425, 450, 475, 500, 525])
    for step in range(6):
        canvas.drawRightString(95, 397 + 25 * step, str(20 * step))
        canvas.drawString(505, 397 + 25 * step, f"{step}%")
    for step, height in enumerate([30, 85, 55, 105]):
        canvas.rect(130 + 100 * step, 400, 40, height, fill=True)
        canvas.drawCentredString(150 + 100 * step, 404 + height, str(height))
        canvas.drawCentredString(150 + 100 * step, 385, str(2028 + step))
    canvas.save()

    assert tables_in(output.getvalue()) == []


@st.composite
def random_tables(draw):
    names = draw(st.permutations(["Orders", "Net sales", "Staff", "Cost per unit", "Tax", "2031"]))
    width = draw(st.integers(2, 5))
    label = st.sampled_from(["Leeds", "North depot", "Total", "Repairs and upkeep", "Other, net"])
    amount = st.builds(
        str.format, st.sampled_from(["{:,}", "({:,})", "${:,}", "-{}.5", "{}%"]), st.integers(0, 99_999)
    )
    values = st.lists(amount | st.just(""), min_size=width, max_size=width).filter(any)
    rows = draw(st.lists(st.tuples(label, values), min_size=2, max_size=8))
    return [["Site", *names[:width]], *([label, *values] for label, values in rows)]


@settings(max_examples=150)
@given(
    cells=random_tables(),
    style=st.sampled_from(list(STYLES)),
    alignment=st.sampled_from(["LEFT", "RIGHT", "CENTER"]),
    font=st.sampled_from(["Helvetica", "Times-Roman", "Courier"]),
    size=st.integers(7, 10),
    is_tight=st.booleans(),
)
def test_any_table_is_read_back_and_no_word_is_lost_or_doubled(cells, style, alignment, font, size, is_tight):
    commands = [
        ("FONT", (0, 0), (-1, -1), font, size),
        values_set(alignment),
        *(NO_PADDING if is_tight else []),
    ]
    pdf = typeset(paragraph(PROSE), table(cells, style, *commands), paragraph(PROSE))

    assert tables_in(pdf) == [cells]
    words = Counter(word for word in render(blocks_in(pdf)).text.split() if word not in ("|", "-"))
    assert words == Counter(" ".join([PROSE, *(cell for row in cells for cell in row), PROSE]).split())


def test_values_may_be_set_in_two_ways_in_one_column():
    cells = [["", "2031", "2030"], ["Sales", "$66,608", "$62,286"], ["Margin", "5.3%", "4.7%"]]
    cells += [["Costs", "$63,106", "$59,269"], ["Tax rate", "0.6%", "14.8%"]]
    indents = [("RIGHTPADDING", (1, row), (-1, row), 22) for row in (1, 3)]

    assert tables_in(typeset(table(cells, "borderless", values_set("RIGHT"), *indents, colWidths=90))) == [
        cells
    ]


def test_names_above_a_grid_are_its_header():
    grid = ("GRID", (0, 1), (-1, -1), 0.5, colors.black)

    assert tables_in(typeset(table(LEDGER, "borderless", grid))) == [LEDGER]


def test_each_passage_of_a_long_statement_has_its_title_unit_and_years():
    rows = [[f"Expense number {number}", f"{1000 + number:,}", f"({number})"] for number in range(70)]
    title = paragraph("Statements of Income", fontName="Helvetica-Bold", fontSize=12)
    body = table([["", "2031", "2030"], *rows], "stripes", values_set("RIGHT"), colWidths=[200, 80, 80])
    document = render(blocks_in(typeset(title, paragraph("(In millions)"), body)))

    passages = list(passages_of(document, Splitter(onnx_files()[1]), 200))

    assert {passage.page for passage in passages} == {1, 2}
    for passage in passages:
        assert all(
            part in passage.text for part in ("Statements of Income", "(In millions)", "| 2031 | 2030 |")
        )


@pytest.mark.parametrize(
    "cells",
    [
        pytest.param(
            [
                ["Posten", "2031", "2030"],
                ["Umsatz", "1 234,5 €", "1 100,0 €"],
                ["Erträge", "12,0 €", "–"],
                ["Zinsen", "-3,2 €", "4,4 €"],
            ],
            id="currency after the amount",
        ),
        pytest.param(
            [
                ["Date", "Description", "Paid out", "Paid in"],
                ["2 March", "Card payment\nACME STORES", "12.50", ""],
                ["", "Direct debit", "30.00", ""],
                ["5 March", "Salary", "", "2,000.00"],
                ["6 March", "Transfer\nREF 22", "5.00", ""],
            ],
            id="bank statement",
        ),
    ],
)
def test_a_table_without_rules_or_padding_is_read(cells):
    pdf = typeset(table(cells, "borderless", *NO_PADDING, ("VALIGN", (0, 0), (-1, -1), "TOP"), colWidths=90))

    assert tables_in(pdf) == [on_one_line(cells)]


def test_a_label_centered_over_the_values_is_a_row():
    rows = [["1990", "600", "610", "1,210"], ["1995", "640", "660", "1,300"]]
    header = ["Year", "Boys", "Girls", "Total"]
    cells = [header, ["", "Public", "", ""], *rows, ["", "Private", "", ""], *rows]
    spans = [("SPAN", (1, row), (-1, row)) for row in (1, 4)]

    assert tables_in(typeset(table(cells, "three rules", values_set("CENTER"), *spans, colWidths=70))) == [
        [header, ["Public", "", "", ""], *rows, ["Private", "", "", ""], *rows]
    ]


def test_a_unit_under_the_years_holds_for_all_of_them():
    rows = [["Sales", "900", "800", "700"], ["Costs", "600", "550", "500"]]
    cells = [["", "2031", "2030", "2029"], ["", "(in thousands)", "", ""], *rows]
    pdf = typeset(table(cells, "stripes", values_set("CENTER"), ("SPAN", (1, 1), (-1, 1)), colWidths=90))

    assert tables_in(pdf) == [[["(in thousands)", "2031", "2030", "2029"], *rows]]


def test_a_name_over_several_groups_reaches_all_of_them():
    rows = [["North", *"123456"], ["South", *"654321"]]
    quarters = ["", "Q1", "", "Q2", "", "Q3", ""]
    cells = [["", "2031", *[""] * 5], quarters, ["Region", *["Units", "Value"] * 3], *rows]
    spans = [("SPAN", (1, 0), (6, 0)), *(("SPAN", (column, 1), (column + 1, 1)) for column in (1, 3, 5))]
    pdf = typeset(table(cells, "borderless", values_set("CENTER"), *spans, colWidths=[120, *[50] * 6]))

    names = [f"2031 {quarter} {name}" for quarter in ("Q1", "Q2", "Q3") for name in ("Units", "Value")]
    assert tables_in(pdf) == [[["Region", *names], *rows]]
