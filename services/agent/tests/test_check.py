"""The check itself, which is pure."""

import json

import pytest

from citewell.v1.sources_pb2 import SOURCE_KIND_QUERY, Source
from citewell.v1.tables_pb2 import QueryResult
from citewell.values import packed
from citewell_agent.evidence.check import check, values_only
from citewell_common.evidence import NO_TABLE
from tests.support import planting

POLICY = Source(
    number=1,
    title="Travel policy",
    text="Staff get twenty-eight days. Revenue was $1,234,567.89, up 12.46%. Trips cost 3 to 5 million. "
    "It’s “fair and\nequal” for all. The limit is 2000 euros as of 7 "
    "March. 员工每年有十五天病假，预算为3.5亿元。",
)
OTHER = Source(number=2, text="Parking costs 41 euros and is never free.")
SUMS = Source(
    number=3, kind=SOURCE_KIND_QUERY, result=QueryResult(columns=["a", "b"], rows=[packed([0.087, 9150.5])])
)


def findings(answer, question=""):
    evidence = check(answer, [POLICY, OTHER, SUMS], question)
    assert all(answer[each.start : each.end] == each.text for each in evidence.findings)
    return [(each.code, each.text) for each in evidence.findings]


@pytest.mark.parametrize(
    "claim",
    [
        *(
            "28 days",
            "twenty-eight days",
            "$1,234,568",
            "1.2 million",
            "$1.23M",
            "1.234.567,89 €",
            "1 234 567.9",
        ),
        *(
            "1,235k",
            "12.5%",
            "12 percent",
            "0.125",
            "$3 million",
            "3–5 million",
            "2,000 euros",
            "15天",
            "350 million",
        ),
        *("8.7%", "9,150.50", "“Staff get twenty-eight days”", '"it\'s fair and equal"', "“staff … days”"),
        *(
            "on 12 May 2031 at 9:30",
            "since 1999",
            "`items[7] = 99`",
            "see https://example.com/77",
            "KLM-4137 in Q3",
        ),
        *(
            "there are two ways",
            "your 77 cases",
            "the “Travel policy”",
            "\n1. first\n2. second",
            'a 17" screen and 77',
        ),
    ],
)
def test_a_faithful_claim_passes(claim):
    assert findings(f"So: {claim} [1].", "What of our 77 cases, with 17 inches?") == []


@pytest.mark.parametrize(
    "number",
    [
        *(
            "29",
            "28.6",
            "thirty",
            "1,234,567",
            "1.3 million",
            "1.2 billion",
            "12.4%",
            "28%",
            "5",
            "3 billion",
            "41",
        ),
        *("2", "7", "8.8%", "-9,150.5", "2001 euros", "five days", "十六"),
    ],
)
def test_a_wrong_number_is_marked(number):
    [(code, text)] = findings(f"Überall 😀 it is {number} [1].")
    assert (code, text in number) == ("unsupported_number", True)


def test_markers_and_quotations_must_point_to_the_right_source():
    assert findings("It is 28 days.") == [("nothing_cited", ""), ("unsupported_number", "28")]
    assert findings("It is so [1][9].") == [("unknown_source", "[9]")]
    assert findings("It is “never free” [1]. It costs 41 [2].") == [("unsupported_quote", "never free")]
    assert findings("> Parking is always free\n\n[2]") == [("unsupported_quote", "Parking is always free")]


def test_a_support_leads_to_the_words_or_the_cell():
    passage, cell = check("It is 28 days [1], or 8.7%.", [POLICY, SUMS]).supports
    assert POLICY.text[passage.source_start : passage.source_end] == "twenty-eight"
    assert (cell.source, cell.row, cell.column) == (3, 0, 0)


def test_only_the_values_of_json_are_checked():
    text = json.dumps({"top 10": [28, 30], "why": 'It says "never free" [2].\nAnd more [1].'})
    assert [each.text for each in check(values_only(text), [POLICY, OTHER], shown=text).findings] == ["30"]


def test_planted_faults_are_caught_and_faithful_answers_pass():
    counts, wrong = planting.measure(planting.manual(), answers=500)
    caught, flagged = planting.rates(counts, wrong)
    assert (caught >= 0.99, flagged <= 0.02) == (True, True), wrong[:10]


@pytest.mark.parametrize(
    "claim",
    [
        *(
            "A fine of 1500 applies",
            "A total of 2010 engineers",
            "- 1200 laptops",
            "It is up from 1950",
            "It is _99_",
        ),
        *("It is Rs500", "They get five vacation days", "Each week 40 hours", "It is 9 mıllion"),
        *(
            "It says 'Parking is always free'",
            "It says “Parking is\nalways free”",
            "“Parking costs 41 euros and is [always] free”",
        ),
    ],
)
def test_what_only_looks_exempt_is_marked(claim):
    assert len(findings(f"{claim} [1][2].")) == 1


@pytest.mark.parametrize(
    "claim",
    [
        *(
            "Acme's 2024 budget",
            "In fiscal 2024",
            "In 2023, 2024 and 2025",
            "> **Note:** ask first",
            "> — The handbook",
        ),
        "| # | Days |\n|---|---|\n| 1 | 28 |\n\nFrom",
    ],
)
def test_what_only_looks_like_a_claim_passes(claim):
    assert findings(f"{claim} [1].") == []


@pytest.mark.parametrize(("constants", "document"), [([987654], "sales"), ([], NO_TABLE)])
def test_a_query_that_makes_a_number_up_bears_nothing_out(constants, document):
    result = QueryResult(columns=[*map(str, constants)], rows=[packed([987654])], constants=constants)
    source = Source(number=1, kind=SOURCE_KIND_QUERY, document=document, result=result)
    assert [each.text for each in check("It is 987,654 [1].", [source]).findings] == ["987,654"]


@pytest.mark.parametrize("number", ["5,000", "5.000", "1,500", "12"])
def test_neither_a_smaller_number_nor_the_page_bears_one_out(number):
    source = Source(number=1, page=12, text="Claims are paid within 5 days, at 1.5 times the rate.")
    assert [each.text for each in check(f"You get {number} [1], see page 12.", [source]).findings] == [number]


@pytest.mark.parametrize(
    ("answer", "question", "is_supported"),
    [
        ("Staff get 30 days [1].", "", False),
        ('Staff get "30" days [1].', "", False),
        ('Staff get "12" days [1].', "", False),
        ("Staff get 14 days [1].", "", False),
        ("Staff get 77 days [1].", "What is the url?", False),
        ("It has an extension [1]. Staff get 4411 euros [1].", "", False),
        ('Call extension "4411" [1].', "", True),
        ("4411 [1].", "Which extension do I call?", True),
        ("Ask in Room 14 [1].", "", True),
        ('It was changed on "2021-03-04" [1].', "", True),
    ],
)
def test_a_number_in_a_sources_header_supports_only_a_statement_about_it(answer, question, is_supported):
    metadata = {
        "sidebar_position": "30",
        "extension": "4411",
        "desk": "Room 14",
        "url": "a.org/77",
        "-": "30",
    }
    source = Source(number=1, text="Staff get 28 days.", metadata=metadata)
    source.modified_time.FromJsonString("2021-03-04T12:00:00Z")
    assert (not check(answer, [source], question).findings) == is_supported
