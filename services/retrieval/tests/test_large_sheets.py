"""A search finds any row of a sheet that is too large to become passages."""

import random
import secrets

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.collections_pb2 import Collection
from citewell.v1.passages_pb2 import LocatePassageRequest
from citewell_retrieval.migrations.retrieval_0007 import REREAD_LARGE_SHEETS
from citewell_retrieval.parsing.row_blocks import CELL_SEPARATOR, pack_rows
from tests.released.readings import await_rereads
from tests.support.edited_files import File
from tests.support.model_server import Says
from tests.support.storage import places_with, sql
from tests.support.waiting import eventually
from tests.support.workbooks import xlsx

FIRST_NAMES = ["Maria", "Omar", "Wei", "Ingrid", "Kofi", "Priya"]
LAST_NAMES = ["Okafor", "Lindqvist", "Tanaka", "Novak", "Haddad"]
SPECIAL = {
    50_000: "Maria,Garcia",
    60_000: "Zoë,Szczepanski",
    65_000: "Siobhan,O’Brien",
    66_000: "Elin,Ahlberg",
    70_000: '张伟,"Tab\tand | bar"',
}


def orders(count):
    """Every block of rows has a Maria and a Garcia, and only one row has both."""
    randomness = random.Random(1)
    lines = ["Order,First name,Last name,Day,Amount"]
    for number in range(1, count + 1):
        usual = f"{randomness.choice(FIRST_NAMES)},{randomness.choice(LAST_NAMES)}"
        name = SPECIAL.get(number, usual if number % 20 else "Omar,Garcia")
        lines.append(f"ORD-{number},{name},2031-03-{number % 28 + 1:02},{number % 977}.50")
    return "\n".join(lines)


@pytest.fixture(scope="module")
def shop(admin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "orders.csv").write_text(orders(95_000))
    (folder / "returns.md").write_text("# Returns\n\nA customer may return an order within 30 days.")
    name = f"shop{secrets.token_hex(4)}"
    admin.apply(Collection(name=name, readers=["everyone"]))
    admin.add(name, folder)
    return name


def texts_found(client, collection, query, **options):
    return " ".join(hit.text for hit in client.search(collection, query, **options).hits)


@pytest.mark.parametrize(
    ("query", "number"),
    [
        ("ORD-90000", 90_000),
        ("What is the amount of order 90000?", 90_000),
        ("Please tell me everything about ord-95000.", 95_000),
        ("ORD-101", 101),
        ("What did Maria Garcia order?", 50_000),
        ("Garcia, Maria", 50_000),
        ("zoe szczepanski", 60_000),
        ("Szczepansky's order", 60_000),
        ("O'Brien", 65_000),
        ("la commande d'Ahlberg", 66_000),
        ("张伟的订单", 70_000),
        ("请帮我查一下我们公司今年三月份的订单ORD-90000的金额是多少？", 90_000),
    ],
)
def test_a_row_is_found_by_its_id_or_name(admin, shop, query, number):
    hit = admin.search(shop, query, explain=True).hits[0]
    assert [placing.ranking for placing in hit.explanation] == ["keyword"]
    header, _, row = hit.text.split("\n")
    assert header == "| Order | First name | Last name | Day | Amount |"
    assert row.startswith(f"| ORD-{number} |")
    assert (hit.document, hit.headings) == ("orders.csv", [f"Row {number + 1}"])


def test_two_rows_are_found_at_once(admin, shop):
    found = texts_found(admin, shop, "Compare ORD-90000 with ORD-20000", limit=2)
    assert "ORD-90000" in found
    assert "ORD-20000" in found


@pytest.mark.parametrize("query", ["Can I return an order after 300 days?", "rules for returns in 2031"])
def test_rows_dont_displace_the_passage_that_answers(admin, shop, query):
    assert admin.search(shop, query).hits[0].document == "returns.md"


def test_a_row_is_quoted_cited_and_located(admin, shop, agent, configure, model):
    assert "| ORD-90000 |" in admin.ask("Who placed ORD-90000?", collections=shop).output

    configure(collections=[shop])
    model.script(Says(["Its amount is 116.50 [1]."]))
    run = admin.ask("What is the amount of ORD-90000?", agent=agent)
    assert "| ORD-90000 |" in run.citations[0].quote
    assert not run.evidence.findings

    hit = admin.search(shop, "ORD-90000").hits[0]
    for text, is_current in ((hit.text, True), (hit.text.replace("116.50", "117.50"), False)):
        request = LocatePassageRequest(collection=shop, path=hit.document, text=text, headings=hit.headings)
        assert admin.passages.LocatePassage(request).is_current == is_current


def test_rows_follow_their_documents_readers_edits_versions_and_deletion(
    stack, admin, account, group, folder
):
    marker = f"mark{secrets.token_hex(4)}"
    admin.apply(Collection(name=group, readers=["everyone"]))
    files = folder({"orders.csv": f"{orders(10_500)}\nORD-X1,{marker},Novak,2031-01-01,1"})
    admin.add(group, files, readers=[f"group:{group}"])
    insider, colleague = account(groups=[group]).client, account().client
    assert marker in texts_found(insider, group, "ORD-X1")
    assert marker not in texts_found(colleague, group, "ORD-X1")
    assert marker not in texts_found(insider, group, "ORD-X1", paths=["*.md"])

    File(admin, group, "orders.csv").hide("| ORD-50 |")
    assert "| ORD-50 |" not in texts_found(insider, group, "ORD-50")
    admin.add(group, files, readers=["everyone"])
    eventually(lambda: marker in texts_found(colleague, group, "ORD-X1"))

    successor = f"mark{secrets.token_hex(4)}"
    files = folder({"orders.csv": f"{orders(10_400)}\nORD-X2,{successor},Novak,2031-01-01,1"})
    admin.add(group, files, readers=[f"group:{group}"])
    assert marker not in texts_found(insider, group, "ORD-X1")
    assert successor in texts_found(insider, group, "ORD-X2")
    assert successor not in texts_found(colleague, group, "ORD-X2")
    eventually(lambda: not places_with(stack, marker))

    assert "index" in places_with(stack, successor)
    [(collection_id,)] = sql(stack, "retrieval", f"SELECT id FROM resources WHERE name = '{group}'")
    admin.delete(Collection, group)
    assert not sql(stack, "retrieval", f"SELECT id FROM row_blocks WHERE collection_id = '{collection_id}'")
    eventually(lambda: not places_with(stack, successor))


def test_a_workbook_that_was_added_earlier_gains_its_rows_as_displayed(stack, admin, name, folder):
    rows = [["Part", "Discount"], *([f"P-{number}", 1] for number in range(10_100)), ["P-LAST", (0.12, "0%")]]
    content = xlsx(rows, finish=lambda book, sheet: sheet.set_row(len(rows) - 1, options={"hidden": True}))
    [document] = admin.add(name, folder({"parts.xlsx": content}))
    sql(stack, "retrieval", f"DELETE FROM row_blocks WHERE document_id = '{document.id}' RETURNING id")
    assert "P-LAST" not in texts_found(admin, name, "P-LAST")

    warning = "Data has over 10,000 rows, so searches find only the first 100; queries read them all"
    as_before = f"UPDATE documents SET warnings = ARRAY['{warning}'] WHERE id = '{document.id}' RETURNING id"
    assert sql(stack, "retrieval", as_before) == sql(
        stack, "retrieval", f"{REREAD_LARGE_SHEETS} RETURNING id"
    )
    await_rereads(admin, name)
    hit = admin.search(name, "P-LAST").hits[0]
    assert hit.text.endswith("| P-LAST | 12% | hidden |")
    assert hit.headings == ["Data", "Row 10102"]


@given(
    st.lists(st.lists(st.text("ab \t\n|"), min_size=1, max_size=4), max_size=20), st.sampled_from([1, 900])
)
def test_packed_rows_keep_their_numbers_and_words(rows, repeats):
    rows = [[cell * repeats for cell in row] for row in rows]
    unpacked = [
        (number, [cell.split() for cell in line.split(CELL_SEPARATOR)])
        for block in pack_rows("", [], enumerate(rows))
        for number, line in zip(block.numbers, block.lines(), strict=True)
    ]
    assert unpacked == [(number, [cell.split() for cell in row]) for number, row in enumerate(rows)]
