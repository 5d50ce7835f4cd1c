"""Only CR and LF end a row. Other characters that Unicode counts as line breaks stay within their cell."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from citewell.codec import to_json
from citewell.v1.test_sets_pb2 import ImportTestCasesRequest
from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.sheets import first_rows

BREAKS = "\u2028\u2029\x85\x0b\x0c\x1c\x1d\x1e"
ORDERS = "item,amount,note\n" + "".join(f"red{each}bolt,10,in stock\n" for each in BREAKS)

cells = st.text(f"ab {BREAKS}", max_size=4).map(lambda inner: f"x{inner}y")


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(["\n", "\r\n", "\r"]))
def test_a_csv_file_has_as_many_rows_as_lines(rows, line_end):
    content = "".join(f"{first},{second}{line_end}" for first, second in rows)
    read = first_rows("csv", File(content.encode()), 100)
    assert [[cell.split() for cell in row] for _, row in read] == [
        [cell.split() for cell in row] for row in rows
    ]


def test_search_sql_and_the_command_see_whole_rows(stack, admin, name, folder):
    admin.add(name, folder({"orders.csv": ORDERS}))
    [hit] = admin.search(name, "bolt").hits
    assert hit.text.split("\n")[2:] == ["| red bolt | 10 | in stock |"] * len(BREAKS)
    printed = stack.run("tables", "query", name, "SELECT item, amount FROM orders", "--csv").stdout
    _, *rows = csv.reader(io.StringIO(printed))
    assert [(item.split(), amount) for item, amount in rows] == [(["red", "bolt"], "10")] * len(BREAKS)


def test_a_sheet_of_test_cases_has_one_case_a_row(workspace):
    workspace.apply("Agent", name="desk")
    workspace.apply("TestSet", name="cases", agent="desk")
    content = "name,question,expected_text\nleave,How many\u2028days?,28\n".encode()
    request = ImportTestCasesRequest(name="cases", file_name="cases.csv", content=content)
    cases = to_json(workspace.admin.test_sets.ImportTestCases(request))["cases"]
    assert [(case["name"], case["question"]) for case in cases] == [("leave", "How many\u2028days?")]
