"""How blocks are cut into passages."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell_common.onnx_files import onnx_files
from citewell_retrieval.models.tokens import token_counter
from citewell_retrieval.parsing.blocks import Answer, Box, Heading, ListItem, Paragraph, Row, Table
from citewell_retrieval.parsing.content import File
from citewell_retrieval.parsing.markdown import markdown_blocks, read_text
from citewell_retrieval.parsing.passages import passages_of
from citewell_retrieval.parsing.rendering import render
from citewell_retrieval.parsing.splitting import Splitter
from citewell_retrieval.parsing.tables import cells_in

SENTENCE = "Staff book their travel through the office. "


@pytest.fixture(scope="module")
def tokenizer():
    return onnx_files()[1]


@pytest.fixture(scope="module")
def cut(tokenizer):
    return lambda blocks, tokens=200: list(passages_of(render(blocks), Splitter(tokenizer), tokens))


def statement(rows, **place):
    return Table(
        Row(["", "2031", "2030"], **place), [Row([f"Item {n}", "1,250", "(980)"], **place) for n in rows]
    )


def rows_in(text):
    """Each row of the text's one table, by the names of its columns."""
    header, _, *rows = (cells_in(line) for line in text.split("\n") if line.startswith("|"))
    return [dict(zip(header, row, strict=True)) for row in rows]


def without_borders(text):
    return re.sub(r"[\s|]", "", re.sub(r"(?m)(?:^|(?<=[| ]))-(?= \||$)", "", text))


prose = st.lists(st.sampled_from([SENTENCE, "年假很长。", "\n\n", "word "]), max_size=40).map("".join)
cells = st.sampled_from(["", "12", "North | South", SENTENCE * 3, SENTENCE * 20])
tables = st.integers(1, 12).flatmap(
    lambda width: st.lists(st.lists(cells, min_size=width, max_size=width), max_size=6).map(
        lambda rows: Table(Row([f"column {n}" for n in range(width)]), [Row(row) for row in rows])
    )
)
blocks = st.lists(
    st.builds(Heading, st.sampled_from(["OK", "8.1 Who pays?"]), st.integers(1, 3))
    | st.builds(Paragraph, prose)
    | st.builds(ListItem, prose)
    | st.builds(Answer, prose, st.just("Why?"))
    | tables,
    max_size=8,
)


@settings(max_examples=150)
@given(blocks)
def test_passages_fit_and_cover_the_text_once(tokenizer, cut, blocks):
    text = render(blocks).text
    passages = cut(blocks, 100)
    for passage in passages:
        assert token_counter(tokenizer)(passage.text) <= 100
        assert passage.text == passage.prefix + text[passage.start : passage.end]
    covered = "".join(text[passage.start : passage.end] for passage in passages)
    assert without_borders(covered) == without_borders(text)


@settings(max_examples=150)
@given(blocks)
def test_no_passage_is_only_a_heading(cut, blocks):
    passages = cut([Paragraph("Welcome."), *blocks])
    for passage in passages:
        assert any(line and not line.startswith("#") for line in passage.text.split("\n"))


@settings(max_examples=40)
@given(st.integers(2, 70), st.integers(1, 60))
def test_each_cell_of_a_long_row_stays_with_its_label_and_its_column(cut, width, words):
    names = ["Depot", *(f"measure{column}" for column in range(1, width))]
    labels = ["Oslo", "Lima"]
    rows = [Row([label, *(f"{label}x{name} " * words for name in names[1:])]) for label in labels]
    seen = set()
    for passage in cut([Table(Row(names), rows)]):
        if re.search("xmeasure", passage.text):
            for row in rows_in(passage.text):
                label = row.pop("Depot")
                assert all(set(cell.split()) == {f"{label}x{name}"} for name, cell in row.items())
                seen |= {(label, name) for name in row}
    assert seen == {(label, name) for label in labels for name in names[1:]}


def test_a_serial_number_gives_way_to_the_name_beside_it(cut):
    table = Table(Row(["No.", "Supplier", "Terms"]), [Row(["1", "Northwind", SENTENCE * 80])])
    terms = [passage for passage in cut([table]) if "travel" in passage.text]
    assert len(terms) > 2
    assert all("Northwind" in passage.text and "Terms" in passage.text for passage in terms)


def test_each_piece_of_a_table_has_its_title_unit_and_header(cut):
    passages = cut([Heading("Statement of cash flows"), Paragraph("(in millions)"), statement(range(60))])
    assert len(passages) > 3
    for passage in passages:
        assert passage.text.startswith("# Statement of cash flows\n\n(in millions)\n\n|  | 2031 | 2030 |\n")
        assert passage.table == 1
    assert [row[""] for each in passages for row in rows_in(each.text)] == [f"Item {n}" for n in range(60)]


def test_the_sentence_that_introduces_a_table_is_its_caption(cut):
    introduction = "Sales of No.2 grade were as follows (in thousands):"
    passages = cut([Paragraph(SENTENCE * 12 + introduction), statement(range(60))])
    assert all(each.text.startswith(f"{introduction}\n\n|") for each in passages if "Item" in each.text)


UNIT = "(in millions)"
LONG_INTRODUCTION = f"Sales of {'red, green and blue ' * 15}paint were as follows {UNIT}:"


@pytest.mark.parametrize(
    "above",
    [
        [Paragraph(LONG_INTRODUCTION)],
        [Heading("Cash flows"), Paragraph(UNIT), Paragraph(SENTENCE * 9)],
        [Heading("Balance sheet"), Paragraph(UNIT), statement(range(3)), Paragraph("Liabilities")],
        [Paragraph(f"Sales were as follows {UNIT}:"), statement(range(3))],
    ],
)
def test_a_unit_reaches_a_table_that_is_not_right_below_it(cut, above):
    pieces = [each.text for each in cut([*above, statement(range(60))]) if each.table]
    assert len(pieces) > 3
    assert all(piece.count(UNIT) == 1 for piece in pieces)


def test_one_tables_unit_is_not_given_to_a_table_with_another_caption(cut):
    sales = [Heading("Review"), Paragraph(f"Sales {UNIT}:"), statement(range(3))]
    passages = cut([*sales, Paragraph("Headcount"), statement(range(60))])
    assert [UNIT in each.text for each in passages] == [each.table == 1 for each in passages]


def test_long_column_names_that_differ_at_their_ends_stay_different(cut):
    topics = ["pay", "manager", "office", "tools", "canteen", "hours", "training"]
    names = [f"{SENTENCE * 4}How do you rate your {topic}" for topic in topics]
    passages = cut([Table(Row(["Region", *names]), [Row(["North", *map(str.upper, topics)])])])
    rows = [row for each in passages if "North" in each.text for row in rows_in(each.text)]
    endings = {name.split()[-1]: cell for row in rows for name, cell in row.items()}
    assert endings == {"Region": "North", **{topic: topic.upper() for topic in topics}}


def test_no_passage_is_only_the_rule_below_a_wide_header(cut):
    names = [f"Net sales in {year}" for year in range(1950, 2030)]
    assert all(re.search(r"\w", each.text) for each in cut([Table(Row(names), [Row(["1"] * len(names))])]))


def test_a_page_with_only_a_title_is_not_filed_under_a_later_title(cut):
    slides = [Heading(f"A photograph of the depot in town {page}", page=page) for page in range(1, 40)]
    for passage in cut([*slides, Paragraph(SENTENCE, page=40), *slides])[:30]:
        assert passage.headings == [passage.text.removeprefix("# ")]


@pytest.mark.parametrize("indent", ["   ", "> "])
def test_a_markdown_table_in_a_list_or_a_quotation_keeps_its_header(cut, indent):
    table = "".join(f"{indent}{line}\n" for line in ["| Town | Rate |", "|-|-|", *["| Oslo | 22 |"] * 90])
    passages = cut(markdown_blocks(f"1. Look up the rate.\n\n{table}\n2. Book."))
    rows = [row for each in passages if "Oslo" in each.text for row in rows_in(each.text)]
    assert rows == [{"Town": "Oslo", "Rate": "22"}] * 90
    assert passages[-1].text.endswith("2. Book.")


def test_a_table_in_a_text_file_keeps_its_title(cut):
    caption = f"Sales by town\n{UNIT}\n\n"
    text = f"{SENTENCE * 12}\n\n{caption}| Town | Sales |\n|-|-|\n" + "| Oslo | 22 |\n" * 90
    passages = cut(read_text(File(text.encode())).blocks)
    assert all(caption in each.text for each in passages if "Oslo" in each.text)


def test_an_exponent_in_a_markdown_heading_stays_apart():
    assert markdown_blocks("# Over 10<sup>6</sup> <b>rows</b>") == [Heading("Over 10^6 rows")]


def test_a_very_long_line_is_cut_between_its_words(cut):
    words = [f"word{number}" for number in range(20_000)]
    assert [word for each in cut([Paragraph(" ".join(words))]) for word in each.text.split()] == words


def test_a_table_over_two_pages_is_cited_on_each(cut):
    first = statement(range(2), page=4)
    table = Table(first.header, [*first.rows, *statement([2], page=5).rows])
    pages = {row[""]: passage.page for passage in cut([table]) for row in rows_in(passage.text)}
    assert pages == {"Item 0": 4, "Item 1": 4, "Item 2": 5}


def test_a_heading_at_the_foot_of_a_page_goes_with_its_text(cut):
    blocks = [Paragraph("Before.", page=1), Heading("Travel", page=1), Paragraph(SENTENCE, page=2)]
    assert [(each.page, each.section, each.text) for each in cut(blocks)] == [
        (1, 1, "Before."),
        (2, 2, f"# Travel\n\n{SENTENCE.strip()}"),
    ]


def test_each_part_of_a_long_paragraph_has_the_box_of_its_own_lines(cut):
    lines = tuple(Box(0.1, line / 100, 0.9, (line + 1) / 100) for line in range(80))
    passages = cut([Paragraph(SENTENCE * 80, page=1, boxes=lines)])
    assert len(passages) > 2
    for passage in passages:
        [box] = passage.boxes
        assert box.top == pytest.approx(passage.start / len(SENTENCE) / 100, abs=0.011)
        assert box.bottom == pytest.approx(passage.end / len(SENTENCE) / 100, abs=0.011)


def test_a_heading_closes_those_at_its_level_and_below(cut):
    passages = cut(markdown_blocks("intro\n# A\n### B\nb\n## C\nc\n# D\nd"))
    assert [tuple(each.headings) for each in passages] == [(), ("A", "B"), ("A", "C"), ("D",)]


markdown_lines = st.sampled_from(
    [
        "# One",
        "## Two",
        "Under\n===",
        "text",
        "",
        "```",
        "> # quoted",
        "- item",
        "[a]: b",
        "a | b\n-|-\n1|2|3",
        "  | c | d |\n  |-|-|\n  | 4 | 5 |",
        "> | e |\n> |-|\n> | 6 |",
    ]
)


@given(st.lists(markdown_lines).map("\n".join))
def test_markdown_keeps_every_word_once(markdown):
    assert re.findall(r"\w+", render(markdown_blocks(markdown)).text) == re.findall(r"\w+", markdown)


@pytest.mark.parametrize("title", ["Travel", "Travel. Who books it?", "A title that is\nwrapped"])
def test_the_title_of_a_plain_text_stays_with_its_first_words(cut, title):
    first, *others = cut(read_text(File(f"{title}\n\n{SENTENCE * 40}".encode())).blocks)
    assert first.text.startswith(f"{title}\n\n{SENTENCE}")
    assert first.text.endswith("office.")
    assert others
