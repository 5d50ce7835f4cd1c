"""How numbers are read, and which of them claim nothing."""

import pytest

from citewell.v1.sources_pb2 import SOURCE_KIND_QUERY, Source
from citewell.v1.tables_pb2 import QueryResult
from citewell.values import packed
from citewell_agent.evidence.figures.check import without_figures
from citewell_common.evidence import NO_TABLE
from tests.support.figures import evidence_for, wrong_figures

POLICY = Source(
    number=1,
    title="Travel policy",
    text="Staff get twenty-eight days. Revenue was $1,234,567.89, up 12.46%. Trips cost 3 to 5 million. "
    "It’s “fair and\nequal” for all. The limit is 2000 euros as of 7 "
    "March. 员工每年有十五天病假，预算为3.5亿元。",
)
SUMS = Source(
    number=3, kind=SOURCE_KIND_QUERY, result=QueryResult(columns=["a", "b"], rows=[packed([0.087, 9150.5])])
)


@pytest.mark.parametrize(
    "claim",
    [
        *("28 days", "twenty-eight days", "$1,234,568", "1.2 million", "$1.23M", "1.234.567,89 $"),
        *("1 234 567.9", "1,235k", "12.5%", "12 percent", "0.125", "$3 million", "3–5 million"),
        *("2,000 euros", "15天", "350 million", "8.7%", "9,150.50", "`items[7] = 99`"),
        *("see https://example.com/77", "KLM-4137 in Q3", "there are two ways", "your 77 cases"),
        *("\n1. first\n2. second", 'a 17" screen and 77', "\n\n| # | Days |\n|---|---|\n| 1 | 28 |\n\n"),
    ],
)
def test_a_faithful_number_passes(claim):
    assert wrong_figures(f"So: {claim}", POLICY, SUMS, question="What of our 77 cases, with 17 inches?") == []


@pytest.mark.parametrize(
    "number",
    [
        *("29", "28.6", "thirty", "1,234,567", "1.3 million", "1.2 billion", "12.4%", "28%", "5"),
        *("3 billion", "2", "7", "8.8%", "-9,150.5", "2001 euros", "five days", "十六"),
    ],
)
def test_a_wrong_number_is_marked(number):
    [text] = wrong_figures(f"Überall 😀 it is {number}.", POLICY, SUMS)
    assert text in number


@pytest.mark.parametrize(
    "claim",
    [
        *("A fine of 1500 applies", "A total of 2010 engineers", "- 1200 laptops", "It is up from 1950"),
        *("It is _99_", "It is Rs500", "They get five vacation days", "Each week 40 hours"),
        *("It is 9 mıllion", "Acme's 2024 budget", "In fiscal 2024", "since 1999"),
    ],
)
def test_what_only_looks_exempt_is_marked(claim):
    assert len(wrong_figures(f"{claim}.", POLICY)) == 1


@pytest.mark.parametrize("claim", ["Acme's 2024 budget", "In fiscal 2024", "In 2023, 2024 and 2025"])
def test_a_year_is_not_taken_for_an_amount(claim):
    assert wrong_figures(f"{claim}.", "Budgets were set on 1 May 2023, 2 May 2024 and 5 May 2025.") == []


def test_a_support_leads_to_the_words_or_the_cell():
    passage, cell = evidence_for("It is 28 days, or 8.7%.", POLICY, SUMS).supports
    assert POLICY.text[passage.source_start : passage.source_end] == "twenty-eight"
    assert (cell.source, cell.row, cell.column) == (3, 0, 0)


@pytest.mark.parametrize(("constants", "document"), [([987654], "sales"), ([], NO_TABLE)])
def test_a_query_that_makes_a_number_up_bears_nothing_out(constants, document):
    result = QueryResult(columns=[*map(str, constants)], rows=[packed([987654])], constants=constants)
    source = Source(number=1, kind=SOURCE_KIND_QUERY, document=document, result=result)
    assert wrong_figures("It is 987,654.", source) == ["987,654"]


@pytest.mark.parametrize("number", ["5,000", "5.000", "1,500", "12"])
def test_neither_a_smaller_number_nor_the_page_bears_one_out(number):
    source = Source(number=1, page=12, text="Claims are paid within 5 days, at 1.5 times the rate.")
    assert wrong_figures(f"You get {number}, see page 12.", source) == [number]


def test_figures_are_blanked_with_their_scales_and_currencies():
    blanked = without_figures("On 3 May it was $5 million, or 4 euros, up 2%")
    assert blanked.replace("\0", "_") == "On _____ it was __________, or _ _____, up __"
    assert without_figures("le 4 mars 2021").strip("\0 ") == ""


@pytest.mark.parametrize(
    ("answer", "question", "is_supported"),
    [
        ("Staff get 30 days.", "", False),
        ('Staff get "30" days.', "", False),
        ('Staff get "12" days.', "", False),
        ("Staff get 14 days.", "", False),
        ("Staff get 77 days.", "What is the url?", False),
        ("It has an extension. Staff get 4411 euros.", "", False),
        ("Call extension 4411.", "", True),
        ('Call extension "4411".', "", True),
        ("4411.", "Which extension do I call?", True),
        ("Ask in Room 14.", "", True),
        ("It was changed on 2021-03-04.", "", True),
        ('It was changed on "2021-03-04".', "", True),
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
    codes = {finding.code for finding in evidence_for(answer, source, question=question).findings}
    assert codes.isdisjoint({"unsupported_number", "unsupported_date", "unsupported_quote"}) == is_supported
