"""Search and SQL find the same tables in a sheet, however people lay it out."""

from itertools import zip_longest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.v1.tables_pb2 import READING_DAY_FIRST
from citewell_retrieval.data.names import sql_name
from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.formats import read
from tests.support.workbooks import queried, searched, text_in, xlsx

BUDGETS = "Team,Budget\nDesign,4000\nSupport,6000\n"
PRICES = "Product,Price,Stock\nPen,3,10\nInk,20,5\n"
STAFF = "Name,City\nAnn,Paris\nBo,Rome\nCy,Oslo\n"


def cells_of(text):
    return [line.split(",") for line in text.splitlines()]


def tables_in(text):
    return searched(text.encode(), "csv")


def beside(left, right):
    width = len(cells_of(left)[-1])
    pairs = zip_longest(cells_of(left), cells_of(right), fillvalue=[])
    return "".join(",".join([*one, *[""] * (width + 1 - len(one)), *other]) + "\n" for one, other in pairs)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            "Region,2030,,2031,\n,Plan,Actual,Plan,Actual",
            "Region|2030 Plan|2030 Actual|2031 Plan|2031 Actual",
        ),
        (
            ",2030,,2031,\nRegion,Plan,Actual,Plan,Actual",
            "Region|2030 Plan|2030 Actual|2031 Plan|2031 Actual",
        ),
        ("Region,A,A,B,B\nRegion,Plan,Actual,Plan,Actual", "Region|A Plan|A Actual|B Plan|B Actual"),
        ("Region,Sales,,Cost,\n,2030,2031,2030,2031", "Region|Sales 2030|Sales 2031|Cost 2030|Cost 2031"),
        (",Sales,,Cost,\nRegion,Net,Gross,Fixed,Other", "Region|Sales Net|Sales Gross|Cost Fixed|Cost Other"),
        ("Region,Staff,Sites,Sales,\n,,,Net,Gross", "Region|Staff|Sites|Sales Net|Sales Gross"),
        ("Results\n,X,,Y,\n,H1,,H1,\nRegion,In,Out,In,Out", "Region|X H1 In|X H1 Out|Y H1 In|Y H1 Out"),
        ("Region,A,,B,\n,Net,Gross,Fixed,Other", "Region|A Net|A Gross|B Fixed|B Other"),
        ("Region,Sales,,,\n,Q1,Q2,Q3,Q4", "Region|Sales Q1|Sales Q2|Sales Q3|Sales Q4"),
        ("Results,,,in EUR,\n,2028,2029,2030,2031", "|2028|2029|2030|2031"),
        (",,Results,,\nRegion,A,B,C,D", "Region|A|B|C|D"),
        ("Results,March\nRegion,A,B,C,D", "Region|A|B|C|D"),
        ("Region,A,B,C,D\n,-,€,(kg),%", "Region|A|B (€)|C (kg)|D (%)"),
    ],
)
def test_each_column_gets_one_name_that_stands_alone(header, names):
    body = "North,100,90,120,130\nSouth,200,210,220,205\n"
    assert tables_in(f"{header}\n{body}") == [[names.split("|"), *cells_of(body)]]


def test_a_merged_group_heads_only_its_own_columns_and_a_merged_title_none():
    def merge(book, sheet):
        sheet.merge_range("A1:D1", "Staff list")
        sheet.merge_range("A2:A3", "Name")
        sheet.merge_range("B2:C2", "Contact")

    content = xlsx([[], [], ["", "Mail", "Room", "Team"], ["Ann", "a@example.com", "B", "IT"]], merge)
    [found] = queried(content)
    assert searched(content)[0][0] == ["Name", "Contact Mail", "Contact Room", "Team"]
    assert (found.names, found.table.description) == (
        ["name", "contact_mail", "contact_room", "team"],
        "Staff list",
    )


def test_a_reading_that_was_settled_under_a_columns_earlier_name_still_applies():
    content = b"Order,Sent,,Paid,\n,Day,By,Day,By\nA,01/02/2031,x,03/04/2031,y\n"
    [found] = queried(content, "csv", {"": {"day_2": READING_DAY_FIRST}})
    assert dict(zip(found.names, found.rows[0], strict=True))["paid_day"] == "2031-04-03"
    assert [doubt.column for doubt in found.table.doubts] == ["sent_day"]


@pytest.mark.parametrize(
    ("layout", "first", "second"),
    [
        ("{}\n{}", BUDGETS, PRICES),
        ("{}\n{}", PRICES, BUDGETS),
        ("{}\n{}", BUDGETS, "Product,Price\nPen,3\n"),
        ("{}\n\n{}", STAFF, "Name,Car\nAnn,Fiat\n"),
        ("{}\nCosts\n{}", STAFF, BUDGETS),
        ("{}\n{}", BUDGETS, "Item,A,B,C,D,E\nPen,1,2,3,4,5\n"),
        ("2030\n{}\n2031\n{}", BUDGETS, BUDGETS),
        ("Plan,,in euros\n{}\nActual,,in euros\n{}", PRICES, PRICES),
        ("{}\nStock,in May\n{}", BUDGETS + "Sales,70\n" * 60, PRICES),
        ("Plan\n{}Actual\n{}", BUDGETS, BUDGETS),
        ("Plan\n\n{}\nSource: the board\n\nActual\nin euros\n\n{}", BUDGETS, BUDGETS),
        ("{}\n{}", "Sales,2030,2031\nPens,5,6\nInk,7,8\n", "Costs,2030,2031\nRent,1,2\n"),
        ("{}\n{}", BUDGETS + "Sales,70\n" * 80, PRICES),
        ("{}\n{}", STAFF, "Supplier,Country\nAcme,Peru\nBolt,Chile\n"),
        ("{}\n{}", STAFF, BUDGETS),
        ("{}\n{}", PRICES, "Lake,Depth,Area\nErie,64,25\n"),
        ("Teams\n{}\nLakes\n{}", BUDGETS, "Lake,Depth\nErie,64\n"),
    ],
)
def test_stacked_tables_are_several(layout, first, second):
    assert tables_in(layout.format(first, second)) == [cells_of(first), cells_of(second)]


@pytest.mark.parametrize(
    ("left", "right"), [(BUDGETS, PRICES), (BUDGETS, BUDGETS), (STAFF, BUDGETS), (PRICES, STAFF)]
)
def test_tables_side_by_side_are_several_also_above_a_wide_one(left, right):
    wide = "Item,A,B,C,D,E\nPen,1,2,3,4,5\n"
    assert tables_in(beside(left, right)) == [cells_of(left), cells_of(right)]
    assert tables_in(f"{beside(left, right)}\nAll\n{wide}") == list(map(cells_of, (left, right, wide)))


@pytest.mark.parametrize(
    ("between", "kept"),
    [
        ("\n\n\n", ""),
        ("\nTeam,Budget\n", ""),
        ("\nPage 1 of 2\n\nBudgets\nTeam,Budget\n", ""),
        ("\nBudgets (continued)\nTeam,Budget\n", ""),
        ("\nConfidential\n\nTeam,Budget\n", ""),
        ("* estimated\n\nTeam,Budget\n", ""),
        ("Subtotal,10000\n\nAbroad\n", "Subtotal,10000\nAbroad,\n"),
        ("\nLegal,pending\n", "Legal,pending\n"),
        ("\nLegal,ask Ann\n", "Legal,ask Ann\n"),
        ("\nLegal,2031\n", "Legal,2031\n"),
        ("\nLegal,Over budget\n", "Legal,Over budget\n"),
        ("\nLegal,On hold\n", "Legal,On hold\n"),
        ("\n\nLegal,Price on request\n", "Legal,Price on request\n"),
        ("\n\nLegal,On hold\nAudit,Frozen\n", "Legal,On hold\nAudit,Frozen\n"),
    ],
)
def test_what_interrupts_a_table_does_not_split_it(between, kept):
    more = "Sales,70\nIT,80\n"
    assert tables_in(f"Budgets\n{BUDGETS}{between}{more}") == [cells_of(BUDGETS + kept + more)]


@pytest.mark.parametrize(
    "text",
    [
        "Item,Note,,2030,2031\nRent,a,,5,6\nFood,b,,7,8\n",
        "Month,Plan,,Actual,Gap\nMay,5,,6,1\nJune,7,,8,1\nJuly,9,,,\n",
        "Name,Mail,,City,Country\nAnn,a,,Paris,France\nBo,b,,Rome,Italy\n",
        "Name,City\nAnn,Paris\nBo,Rome\n\nMarketing\nCy,Oslo\nDi,Bern\n",
        "Client,Acme\nDate,2031-03-04\nNumber,77\n\nItem,A,B,C,D\nPen,1,2,3,4\n",
    ],
)
def test_spacers_labels_and_letterheads_make_no_second_table(text):
    assert len(tables_in(text)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Team,Budget\nHome,\nDesign,4\nSupport,6\n\nAbroad,\nLegal,On hold\nIT,8\n",
        "Team,Plan,Actual\nDesign,4,5\nSupport,6,7\n\nLegal,On hold,On hold\nIT,8,9\n",
        "Team,Budget,\nDesign,4,\nSupport,6,\n\nLegal,,Ask Ann\nIT,8,Late\n",
        "Name,City,\nAnn,Paris,\nBo,Rome,\n\nCy,Oslo,New\nDi,Bern,\n",
        "Name,City,Car\nHome,,\nAnn,Paris,Fiat\nBo,Rome,Audi\n\nAbroad,,\nCy,Oslo,\nDi,Bern,\n",
        "Team,Budget\nDesign,4\nSupport,6\n\nAbroad,\nLegal,On hold\nIT,8\n",
        "Item,Plan,Actual\nRent,1500,1600\nFood,700,800\n\nCar,1999,2000\nGas,3,4\n",
        "Item,Price,Weight\nPen,3,10\nInk,2,5\n\nPad,ca. 4,5 kg\nNib,1,2\n",
        "Item,Amount,State\nA,1,Paid\nB,2,Paid\n\n\nC,,Waiting\nD,,Waiting\n\nE,5,Paid\n",
        "Account,Type,Amount\nRent,Fixed,3\nInk,Other,4\n\nSales,Revenue,tbd\nPad,Misc,7\n",
        "Item,Amount\nInk,1\nPen,2\n\nHome:,\nRent:,5\nFood:,6\n",
        "Field,Kind\nName,Text\nPrice,Number\n\nDue date,Date\nOwner,Text\n",
        "Team,Budget,,Remark\nDesign,4,,Agreed\nSupport,6,,\n\nLegal,,,Ask Ann\nIT,8,,Late\n",
    ],
)
def test_a_row_of_words_after_a_blank_row_is_no_header(text):
    [table] = tables_in(text)
    assert [row[0] for row in table] == [row[0] for row in cells_of(text) if row[0]]


@pytest.mark.parametrize("between", ["\n", "\nLakes\n"])
def test_a_second_table_may_have_a_header_of_two_rows(between):
    first = "Team,A,B,C,D\nDesign,1,2,3,4\nSupport,5,6,7,8\n"
    second = "Lake,May,,June,\n,Low,High,Low,High\nErie,1,2,3,4\nGarda,5,6,7,8\n"
    assert [table[0][:2] for table in tables_in(first + between + second)] == [
        ["Team", "A"],
        ["Lake", "May Low"],
    ]


@pytest.mark.parametrize(
    ("below", "is_doubtful"),
    [
        ("\nPad,Discontinued,Sold out\n", True),
        ("\nProduct,Weight,Height\n", False),
        ("\nItem,Amount,Quantity\n", False),
    ],
)
def test_a_header_that_might_be_a_row_of_remarks_is_a_doubt(below, is_doubtful):
    upper, _ = queried(f"{PRICES}{below}Nib,1,2\nCap,4,7\n".encode(), "csv")
    assert ["Row 5 is taken" in doubt.message for doubt in upper.table.doubts] == (
        [True] if is_doubtful else []
    )


def test_a_bold_row_heads_a_new_table_whatever_its_words():
    lakes = [["Lake", "Shore"], ["Erie", "Ohio"], ["Garda", "Veneto"]]

    def embolden(book, sheet):
        bold = book.add_format({"bold": True})
        sheet.write_row(0, 0, ["Name", "City"], bold)
        sheet.write_row(5, 0, lakes[0], bold)

    rows = [*cells_of(STAFF), [], *lakes]
    assert searched(xlsx(rows, embolden)) == [cells_of(STAFF), lakes]
    assert searched(xlsx(rows)) == [cells_of(STAFF) + lakes]


@pytest.mark.parametrize("second", [BUDGETS, "Product,Price\nPen,3\nInk,20\n"])
def test_remarks_in_the_margin_do_not_join_stacked_tables(second):
    lines = f"Plan,\n{BUDGETS},\nActual,\n{second}".splitlines()
    text = "".join(f"{line},,Remark {letter}\n" for line, letter in zip(lines, "ABCDEFGHI", strict=True))
    tables = [[row[:2] for row in table] for table in tables_in(text)]
    assert tables == [cells_of(BUDGETS), cells_of(second)]
    assert text_in(text.encode(), "csv").count("Remark") == len(lines)


@pytest.mark.parametrize(
    "notes",
    [
        "\n,,,Ask Ann,,Draft\n,,,,See mail\n",
        "\nPrepared by,Ann\nApproved by,Bo\n",
        "\n\nOwner:,Ann\nDate:,2031-03-04\nVersion:,3\n",
    ],
)
def test_scattered_notes_are_neither_a_table_nor_rows(notes):
    content = (BUDGETS + notes).encode()
    [found] = queried(content, "csv")
    assert found.rows == [["Design", 4000], ["Support", 6000]]
    assert "Ann" in text_in(content, "csv")


def test_a_long_run_of_rows_with_one_cell_stays_in_order():
    text = BUDGETS + "".join(f"Team {number},\n" for number in range(120)) + "IT,80\n"
    assert tables_in(text) == [cells_of(text)]


def test_a_title_and_its_unit_stand_before_their_table_and_notes_after_it():
    text = text_in(f"Plan\nin euros\n{BUDGETS}Source: the board\n\nStock\n{PRICES}".encode(), "csv")
    lines = [line for line in text.splitlines() if line and not line.startswith("|")]
    assert lines == ["## Plan", "in euros", "Source: the board", "## Stock"]
    assert "| Support | 6000 |\n\nSource: the board" in text


def test_a_wide_table_below_a_summary_stays_the_sheets_main_table():
    main, summary = queried(f"{BUDGETS}\nItem,A,B,C,D\nPen,1,2,3,4\n".encode(), "csv")
    assert (main.names[0], summary.names[0]) == ("item", "team")


def test_a_csv_file_in_a_markdown_fence_keeps_its_types():
    [found] = queried(b"```csv\nday,count\n2031-03-04,3\n```\n", "csv")
    assert ([column.type for column in found.table.columns], found.rows) == (
        ["date", "integer"],
        [["2031-03-04", 3]],
    )


def test_a_wide_sheet_is_searched_in_part_though_it_has_few_rows():
    header = ",".join(f"c{column}" for column in range(400))
    content = read("csv", File(f"{header}\n".encode() + f"{'5,' * 399}5\n".encode() * 1500))
    assert len(content.blocks[-1].rows) == 25
    assert "its text has only the first 25; keyword search and queries read them all" in content.warnings[0]


@st.composite
def sheets(draw):
    """Draw the rows of a sheet, and the tables that were laid out in it."""
    tables = []
    rows = []
    indent = [""] * draw(st.integers(0, 2))
    for number in range(draw(st.integers(1, 3))):
        names = draw(st.lists(st.sampled_from(["Plan", "Cost", "Units"]), min_size=1, unique=True))
        amounts = st.lists(st.integers(-999, 999), min_size=len(names), max_size=len(names))
        body = [
            [f"Item {index}", *each]
            for index, each in enumerate(draw(st.lists(amounts, min_size=2, max_size=4)))
        ]
        tables.append([["Item", *names], *body])
        interruption = draw(st.sampled_from([[], [[]], [[], ["Item", *names]]]))
        footnote = draw(st.sampled_from([[], [["Source: the till"]], [[], ["* estimated"]]]))
        title = [[f"Shop {'ABC'[number]}"], *draw(st.sampled_from([[], [["in euros"]]]))]
        laid_out = [
            *title,
            *tables[-1][:-1],
            *interruption,
            body[-1],
            *footnote,
            *[[]] * draw(st.integers(1, 3)),
        ]
        rows += ([*indent, *row] for row in laid_out)
    return rows, tables


def as_text(tables):
    return [[list(map(str, row)) for row in table] for table in tables]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(sheets())
def test_the_tables_that_were_laid_out_are_found(sheet):
    rows, tables = sheet
    assert tables_in("\n".join(",".join(map(str, row)) for row in rows)) == as_text(tables)


@settings(max_examples=6, derandomize=True, deadline=None)
@given(sheets())
def test_search_and_sql_see_the_same_tables(sheet):
    content = xlsx(sheet[0])
    in_search = [[list(map(sql_name, header)), *rows] for header, *rows in searched(content)]
    assert sorted(as_text([each.names, *each.rows] for each in queried(content))) == sorted(in_search)
