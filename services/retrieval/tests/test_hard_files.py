"""Small files of the kinds that are easily misread, added to the real service.

`hard_files/expected.json` says what is right for each. The hits of a `query` must match each pattern of
`matches` and none of `lacks`, within one hit if `same_passage` is set. The result of `sql` is `rows`, and
`tables` is how many tables the file gives.
"""

import json
import re
from pathlib import Path

import pytest

from citewell.codec import to_json
from citewell.v1.tables_pb2 import DescribeTablesRequest, Query, QueryTablesRequest

FOLDER = Path(__file__).with_name("hard_files")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
COLLECTION = "hard-files"


def files_with(key):
    return [path for path, expected in EXPECTED.items() if key in expected]


@pytest.fixture(scope="module")
def documents(admin):
    return {each.path: each for each in admin.add(COLLECTION, *(FOLDER / path for path in EXPECTED))}


@pytest.fixture
def tables_of(admin, documents):
    tables = admin.tables.DescribeTables(DescribeTablesRequest(collections=[COLLECTION])).tables
    return lambda path: [table for table in tables if table.document == path]


@pytest.fixture
def rows_of(admin, documents):
    def run(sql):
        request = QueryTablesRequest(query=Query(collections=[COLLECTION], sql=sql))
        return to_json(admin.tables.QueryTables(request))["rows"]

    return run


def test_each_file_is_added(documents):
    assert {path: document.error for path, document in documents.items()} == dict.fromkeys(EXPECTED, "")


@pytest.mark.parametrize("path", files_with("query"))
def test_a_search_finds_what_the_file_says(admin, documents, path):
    expected = EXPECTED[path]
    hits = [hit.text for hit in admin.search(COLLECTION, expected["query"], paths=[path]).hits]
    texts = hits if expected.get("same_passage") else ["\n".join(hits)]
    assert hits
    assert any(all(re.search(pattern, text) for pattern in expected.get("matches", ())) for text in texts), (
        hits
    )
    assert not [pattern for pattern in expected.get("lacks", ()) if re.search(pattern, "\n".join(hits))], hits


@pytest.mark.parametrize("path", files_with("sql"))
def test_sql_gives_the_right_result(documents, tables_of, rows_of, path):
    assert rows_of(EXPECTED[path]["sql"]) == EXPECTED[path]["rows"]
    assert not documents[path].warnings
    assert not [doubt for table in tables_of(path) for doubt in table.doubts]


@pytest.mark.parametrize("path", files_with("tables"))
def test_each_table_on_a_sheet_is_found(tables_of, path):
    assert len(tables_of(path)) == EXPECTED[path]["tables"]


def test_stacked_tables_keep_their_own_rows_and_titles(tables_of, rows_of):
    assert rows_of("SELECT sum(budget) FROM stacked") == [[10000]]
    design = {
        table.description: rows_of(f"SELECT amount FROM {table.name} WHERE team = 'Design'")
        for table in tables_of("stacked_same.xlsx")
    }
    assert design == {"Budget 2030": [[4000]], "Budget 2031": [[4500]]}
