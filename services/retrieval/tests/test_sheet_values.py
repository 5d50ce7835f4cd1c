"""Passages have a workbook's values as displayed and SQL has them typed. What is hidden is marked in both."""

from io import BytesIO

import openpyxl
import pytest
import xlwt
from openpyxl.chart import BarChart, Reference

from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.formats import read
from citewell_retrieval.parsing.sheets import first_rows
from tests.support.workbooks import ods, queried, searched, text_in, xlsx

ACCOUNTING = r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)'
MARCH_4 = 47911  # of 2031
# A column's name, its value and format, and what passages, SQL and the column's description have.
FORMATTED = [
    ("rent", 5000.456, '#,##0 "€"', "5,000 €", 5000.456, "rent, in €"),
    ("fee", 5000, "[$¥-411]#,##0", "¥5,000", 5000, "fee, in ¥"),
    ("rate", 0.1234, "0%", "12%", 0.1234, "rate, as a fraction (12% is 0.12)"),
    ("share", 12, '0"%"', "12%", 12, "share, in percent"),
    ("loss", -1234.5, ACCOUNTING, "$(1,234.50)", -1234.5, "loss, in $"),
    ("red", -5, "0;[Red]0", "-5", -5, ""),
    ("worked", 1.5625, "[h]:mm", "37:30", 37.5, "worked, in hours"),
    ("start", 0.625, "h:mm AM/PM", "3:00 PM", "15:00:00", ""),
    ("day", MARCH_4, "dd.mm.yyyy", "04.03.2031", "2031-03-04", ""),
    ("month", MARCH_4, "mmm yy", "Mar 31", "2031-03-04", ""),
    ("zip", 2134, "00000", "02134", "02134", ""),
    ("masked", 5, ";;;", "5", 5, ""),
]
PLANS = [["Plan", "Price", "Cost"], ["Basic", 10, 4], ["Old", 7, 3], ["Pro", 30, 9]]


def saved(book):
    file = BytesIO()
    book.save(file)
    return file.getvalue()


def xls(rows, finish=lambda sheet: None):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for index, row in enumerate(rows):
        for column, cell in enumerate(row):
            value, code = cell if isinstance(cell, tuple) else (cell, "General")
            sheet.write(index, column, value, xlwt.easyxf(num_format_str=code))
    finish(sheet)
    return saved(book)


def ods_row(*cells, attributes=""):
    """A cell is a text, or a text with the type and the value that it displays."""
    written = ""
    for cell in cells:
        text, kind, value = cell if isinstance(cell, tuple) else (cell, "string", None)
        name = f"{kind}-value" if kind in ("date", "time") else "value"
        stored = "" if value is None else f' office:{name}="{value}"'
        written += (
            f'<table:table-cell office:value-type="{kind}"{stored}><text:p>{text}</text:p></table:table-cell>'
        )
    return f"<table:table-row {attributes}>{written}</table:table-row>"


@pytest.mark.parametrize(("ending", "write"), [("xlsx", xlsx), ("xls", xls)])
def test_values_are_displayed_in_passages_and_typed_in_sql(ending, write):
    names, values, codes, shown, typed, descriptions = map(list, zip(*FORMATTED, strict=True))
    content = write([names, list(zip(values, codes, strict=True))])
    [found] = queried(content, ending)
    assert searched(content, ending) == [[names, shown]]
    assert found.rows == [typed]
    assert [column.description for column in found.table.columns] == descriptions
    assert first_rows(ending, File(content), 10)[1][1][:3] == ["5000.456", "5000", "0.1234"]


def test_opendocument_gives_its_displayed_values_and_hidden_rows():
    content = ods(
        ods_row("Rent", "Rate", "Worked")
        + ods_row(
            ("5.000 €", "currency", 5000.4), ("12 %", "percentage", 0.12), ("37:30", "time", "PT37H30M00S")
        )
        + ods_row(
            ("7 €", "currency", 7),
            ("5 %", "percentage", 0.05),
            ("7:15", "time", "PT07H15M00S"),
            attributes='table:visibility="collapse"',
        )
    )
    [found] = queried(content, "ods")
    assert searched(content, "ods")[0][1:] == [
        ["5.000 €", "12 %", "37:30", ""],
        ["7 €", "5 %", "7:15", "hidden"],
    ]
    assert found.rows == [[5000.4, 0.12, 37.5, False], [7, 0.05, 7.25, True]]
    assert found.table.columns[0].description == "Rent, in €"


def test_a_date_that_follows_the_viewers_region_is_written_as_in_iso():
    assert searched(xlsx([["day"], [(MARCH_4, 14)]])) == [[["day"], ["2031-03-04"]]]


def test_amounts_in_several_currencies_get_a_column_that_tells_them_apart():
    [found] = queried(xlsx([["Rent"], [(5, '0 "€"')], [(6, '"£"0')], [7]]))
    assert (found.names, found.rows) == (["rent", "rent_currency"], [[5, "€"], [6, "£"], [7, None]])


def test_a_csv_columns_description_says_its_currency():
    [found] = queried(b"rent,rate\n$5,1%\n$6,2%\n", "csv")
    assert [each.description for each in found.table.columns] == [
        "rent, in $",
        "rate, as a fraction (12% is 0.12)",
    ]


def hide_in_xlsx(book, sheet):
    sheet.set_row(2, options={"hidden": True})
    sheet.set_column("C:C", options={"hidden": True})


def hide_in_xls(sheet):
    sheet.row(2).hidden = True
    sheet.col(2).hidden = True


@pytest.mark.parametrize(
    ("ending", "write", "hide"), [("xlsx", xlsx, hide_in_xlsx), ("xls", xls, hide_in_xls)]
)
def test_hidden_rows_and_columns_are_marked_in_both(ending, write, hide):
    content = write(PLANS, hide)
    [[header, *rows]] = searched(content, ending)
    [found] = queried(content, ending)
    assert header == ["Plan", "Price", "Cost (hidden column)", "Hidden row"]
    assert [row[-1] for row in rows] == ["", "hidden", ""]
    assert found.names == ["plan", "price", "cost", "hidden_row"]
    assert [row[-1] for row in found.rows] == [False, True, False]
    assert found.table.columns[2].description == "Cost (hidden column)"


def filter_rows(book, sheet):
    sheet.autofilter("A1:C4")
    sheet.filter_column("B", "x > 8")
    sheet.set_row(2, options={"hidden": True})


def collapse_rows(book, sheet):
    sheet.set_row(2, options={"hidden": True, "level": 1})


@pytest.mark.parametrize("fold", [filter_rows, collapse_rows])
def test_rows_that_a_filter_or_a_group_hides_are_ordinary_rows(fold):
    content = xlsx(PLANS, fold)
    [found] = queried(content)
    assert text_in(content) == text_in(xlsx(PLANS))
    assert found.rows == PLANS[1:]
    assert "They are included" in found.table.notes[0]


def test_a_hidden_sheet_is_marked_in_both():
    def add_draft(book, sheet):
        draft = book.add_worksheet("Draft")
        draft.write_column("A1", ["Price", 19])
        draft.hide()

    content = xlsx([], add_draft)
    assert text_in(content).startswith("# Draft (hidden sheet)\n")
    assert list(queried(content)[0].table.notes) == ["The sheet is hidden in the workbook."]


def test_errors_are_shown_and_formulas_with_no_value_are_reported():
    book = openpyxl.Workbook()
    for row in (["Name", "Rate"], ["a", 5], ["b", "#DIV/0!"], ["c", "#NAME?"], ["d", "=1+1"]):
        book.active.append(row)
    content = saved(book)
    [found] = queried(content)
    assert [rate for _, rate in searched(content)[0][1:]] == ["5", "#DIV/0!", "#NAME?", ""]
    assert "no saved value and read as blank (B5)" in read("xlsx", File(content)).warnings[0]
    assert [rate for _, rate in found.rows] == [5, None, None, None]
    assert [note.rpartition(": ")[2] for note in found.table.notes] == ["B3, B4.", "B5."]


def test_a_chart_in_a_sheet_gives_its_title_and_data_and_a_comment_its_text():
    def annotate(book, sheet):
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"name": "=Data!$B$1", "categories": "=Data!$A$2:$A$4", "values": "=Data!$B$2:$B$4"})
        chart.set_title({"name": "Prices by plan"})
        sheet.insert_chart("F1", chart)
        sheet.write_comment("B4", "Rises in May")
        sheet.insert_textbox("F20", "Approved by the board")

    content = xlsx(PLANS, annotate)
    assert "Prices by plan" in text_in(content)
    assert "B4: Rises in May\n\nApproved by the board" in text_in(content)
    assert searched(content)[1] == [["", "Price"], ["Basic", "10"], ["Old", "7"], ["Pro", "30"]]


def test_a_chart_on_its_own_sheet_with_no_copy_of_its_data_takes_them_from_the_cells():
    book = openpyxl.Workbook()
    book.active.title = "Ann's plans"
    for row in PLANS:
        book.active.append(row)
    chart = BarChart()
    chart.title = "Costs by plan"
    chart.add_data(Reference(book.active, 3, 1, 3, 4), titles_from_data=True)
    chart.set_categories(Reference(book.active, 1, 2, 1, 4))
    book.create_chartsheet("Overview").add_chart(chart)
    content = saved(book)
    assert "Costs by plan" in text_in(content).partition("# Overview")[2]
    assert searched(content)[1] == [["", "Cost"], ["Basic", "4"], ["Old", "3"], ["Pro", "9"]]
    assert len(queried(content)) == 1
