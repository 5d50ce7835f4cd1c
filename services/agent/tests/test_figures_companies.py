"""One company's figure is not another's, whether or not the other's report is cited."""

import pytest

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.check import check

FIRST = "Revenue was $14,694 million in 2023."
SECOND = "Revenue was $5,120 million in 2023."
REPORTS = {
    "file": ({"document": "alder.md", "text": FIRST}, {"document": "birch.md", "text": SECOND}),
    "title": (
        {"document": "1.pdf", "title": "Alder annual report", "text": FIRST},
        {"document": "2.pdf", "title": "Birch annual report", "text": SECOND},
    ),
    "heading": (
        {"document": "1.pdf", "headings": ["Alder", "Results"], "text": FIRST},
        {"document": "2.pdf", "headings": ["Birch", "Results"], "text": SECOND},
    ),
    "section": (
        {"document": "market.md", "headings": ["Alder"], "text": FIRST},
        {"document": "market.md", "headings": ["Birch"], "text": SECOND},
    ),
    "sentence": (
        {"document": "1.txt", "text": "Alder's revenue was $14,694 million in 2023."},
        {"document": "2.txt", "text": "Birch reported revenue of $5,120 million in 2023."},
    ),
    "text": (
        {"document": "1.txt", "text": f"This is the report of Alder. {FIRST}"},
        {"document": "2.txt", "text": "Birch Ltd makes paper.\n\n| €m | 2023 |\n|-|-|\n| Revenue | 5,120 |"},
    ),
}


def is_doubted(answer, sources, question):
    numbered = [Source(number=number, **fields) for number, fields in enumerate(sources, 1)]
    codes = [finding.code for finding in check(answer, numbered, question).findings]
    assert "check_failed" not in codes
    return "unsupported_number" in codes


@pytest.mark.parametrize("named_in", REPORTS)
@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("", "{}'s revenue was $14,694 million in 2023 [1]."),
        ("", "In 2023, {} had revenue of $14.7 billion [1]."),
        ("", "{} revenue: $14,694 million [1]."),
        ("Compare Alder with Birch.", "Revenue at {} was $14,694 million [1]."),
        ("What was Birch's revenue?", "Revenue was $14,694 million for {} [1]."),
        ("What was {}'s revenue in 2023?", "Revenue was $14,694 million [1]."),
    ],
)
def test_a_figure_of_the_other_company_is_found(named_in, question, answer):
    assert not is_doubted(answer.format("Alder"), REPORTS[named_in], question.format("Alder"))
    assert is_doubted(answer.format("Birch"), REPORTS[named_in], question.format("Birch"))


@pytest.mark.parametrize("named_in", REPORTS)
@pytest.mark.parametrize(
    "answer",
    [
        "Revenue was $14,694 million [1].",
        "Birch's rival had revenue of $14,694 million [1].",
        "Alder is larger than Birch. Its revenue was $14,694 million [1].",
        "Unlike Birch, Alder had revenue of $14,694 million [1].",
        "Alder's revenue was $14,694 million, well above Birch's [1].",
    ],
)
def test_a_comparison_may_name_the_other_company(named_in, answer):
    assert not is_doubted(answer, REPORTS[named_in], "How does Alder compare with Birch?")


def test_the_topic_of_another_document_is_no_company():
    sources = [
        {"document": "expenses-policy.md", "text": "Meals are capped at $60."},
        {"document": "travel-policy.md", "text": "Book travel early. Hotels are capped at $150."},
    ]
    assert not is_doubted("Travel meals are capped at $60 [1].", sources, "What may I spend?")
