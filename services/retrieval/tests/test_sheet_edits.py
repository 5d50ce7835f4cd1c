"""Hidden and edited passages reach the right table, also in text that 0.1.0 stored."""

import pytest

from citewell.v1.collections_pb2 import Collection
from citewell.v1.passages_pb2 import Passage
from citewell_retrieval.data.sheets.loading import load
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.parsing.content import File
from services.retrieval.tests.test_edits import File as AddedFile
from tests.support.workbooks import queried, text_in, xlsx

MARCH_4 = 47911  # of 2031
SIDE_BY_SIDE = [
    ["Team", "Rate", "", "Team", "Staff"],
    ["Design", (0.125, "0%"), "", "Design", 7],
    ["Support", (0.5, "0%"), "", "Support", 12],
]
RELEASED_TEXT = (
    "| Team | Rate | Team | Staff |\n| - | - | - | - |\n| Design | 0.125 | Design | 7 |\n"
    "| Support | 0.5 | Support | 12 |"
)


def edited(text, old, new=None):
    """Reword a stretch of the text as if it were a passage, or hide it."""
    start = text.index(old)
    passage = Passage(start=start, end=start + len(old), text=new or old, edited=bool(new), disabled=not new)
    return EditedText.of(text, [passage])


def rows_after(content, text):
    return [each.rows for each in queried(content, text=text)]


def test_hiding_a_row_leaves_the_table_beside_it_alone():
    content = xlsx(SIDE_BY_SIDE)
    assert rows_after(content, edited(text_in(content), "| Design | 7 |")) == [
        [["Design", 0.125], ["Support", 0.5]],
        [["Support", 12]],
    ]


def test_an_edit_is_read_as_its_column_is_displayed_and_other_cells_stay_unrounded():
    codes = ["0%", "mm/dd/yy", "[h]:mm", '#,##0,"k"', '0 "kg"']
    values = [0.125, MARCH_4, 1.5, 1_234_567, 5]
    content = xlsx([["a", "b", "c", "d", "e"], list(zip(values, codes, strict=True))])
    text = edited(
        text_in(content),
        "| 13% | 03/04/31 | 36:00 | 1,235k | 5 kg |",
        "| 13% | 03/05/31 | 7:30 | 1,300k | 6 kg |",
    )
    assert rows_after(content, text) == [[[0.125, "2031-03-05", 7.5, 1_300_000, 6]]]


def test_rows_are_found_in_the_text_of_the_released_reader():
    content = xlsx(SIDE_BY_SIDE)
    row = "| Design | 0.125 | Design | 7 |"
    assert rows_after(content, edited(RELEASED_TEXT, row)) == [[["Support", 0.5]], [["Support", 12]]]
    assert rows_after(content, edited(RELEASED_TEXT, row, row.replace("7", "8"))) == [
        [["Design", 0.125], ["Support", 0.5]],
        [["Design", 8], ["Support", 12]],
    ]


def test_no_table_is_built_if_the_hidden_rows_cannot_be_told():
    text = edited(RELEASED_TEXT.replace("0.125", "an eighth"), "an eighth")
    tables, [warning] = load("xlsx", File(xlsx(SIDE_BY_SIDE)), {}, text)
    assert (tables, "add the file again" in warning) == ([], True)


@pytest.fixture
def add(admin, name, folder):
    admin.apply(Collection(name=name))

    def add(path, content):
        admin.add(name, folder({path: content}))
        return AddedFile(admin, name, path)

    return add


def test_each_of_a_sheets_tables_is_named_settled_and_edited_by_itself(stack, add, name):
    table = "day;amount\n01/02/2031;5\n03/04/2031;6\n"
    sales = add("sales.csv", f"North\n{table}\nSouth\n{table}")
    add("sales 2.csv", "n\n1\n")
    described = {each.name: each.description for each in sales.tables().tables}
    assert described == {"sales": "North", "sales_2": "", "sales_3": "South"}

    stack.run("tables", "settle", name, "sales_3", "day_first", "--column", "day")
    south = sales.passage("South")
    sales.edit(south, text=f"{south.text}\n| 05/06/2031 | 7 |")
    assert sales.query("SELECT max(day), sum(amount) FROM sales_3")["rows"] == [["2031-06-05", 18]]
    assert sales.query("SELECT max(day), sum(amount) FROM sales")["rows"] == [["03/04/2031", 11]]


def test_a_row_that_is_cut_by_columns_follows_each_of_its_passages(add):
    header = ",".join(f"measure {column}" for column in range(60))
    rows = (
        ",".join([label, *(str(base + column) for column in range(59))])
        for label, base in (("a", 100), ("b", 200))
    )
    wide = add("wide.csv", "\n".join([f"label,{header.rpartition(',')[0]}", *rows]))
    wide.reword("| 140 |", "| 999 |")
    wide.hide("| 240 |")
    assert wide.query("SELECT label, measure_40, measure_41 FROM wide")["rows"] == [["a", 999, 141]]


def test_the_first_answer_of_a_workbook_is_edited_without_the_headings_above_it(add):
    faq = add(
        "faq.xlsx", xlsx([["Help"], ["Question", "Answer"], ["Payday?", "The 25th."], ["Lunch?", "Noon."]])
    )
    faq.reword("25th", "28th")
    assert faq.query("FROM faq")["rows"] == [["Payday?", "The 28th."], ["Lunch?", "Noon."]]
    assert [each.description for each in faq.tables().tables] == ["Help"]
