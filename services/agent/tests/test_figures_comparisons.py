"""A rise or a fall with no amount must be what the table's cells show."""

import pytest

from citewell.v1.evidence_pb2 import STATEMENT_STATUS_CONTRADICTED, STATEMENT_STATUS_SUPPORTED
from tests.support.figures import ACCOUNTS, evidence_for, result_of

QUARTERS = "| | Q1 2024 | Q2 2024 | Q3 2024 |\n| - | - | - | - |\n| Orders | 410 | 380 | 450 |"


@pytest.mark.parametrize(
    ("source", "answer", "right", "wrong", "cell"),
    [
        (ACCOUNTS, "Revenue {} in 2023.", "rose", "fell", "14,694"),
        (ACCOUNTS, "Revenue {}.", "increased", "decreased", "14,694"),
        (ACCOUNTS, "Revenue was {} in 2022 than in 2023.", "lower", "higher", "13,200"),
        (ACCOUNTS, "Cost of revenue {} from 2022 to 2023.", "declined", "grew", "9,100"),
        (ACCOUNTS, "Cost of revenue {} between 2022 and 2023.", "declined", "grew", "9,100"),
        (ACCOUNTS, "R&D was {} in 2023.", "raised", "cut", "1,250"),
        (ACCOUNTS, "Earnings per share {} in 2023.", "rose", "fell", "2.15"),
        (ACCOUNTS, "There was a {} in revenue in 2023.", "rise", "decline", "14,694"),
        (ACCOUNTS, "Revenue was {} than cost of revenue in 2023.", "higher", "lower", "14,694"),
        (ACCOUNTS, "Revenue {} in 2023, and R&D was $1,250 million.", "rose", "fell", "14,694"),
        (QUARTERS, "Orders {} in Q2 2024.", "fell", "rose", "380"),
        (QUARTERS, "Orders were {} in Q3 than in Q1.", "higher", "lower", "450"),
    ],
)
def test_the_cells_decide_a_direction(source, answer, right, wrong, cell):
    for word, status in (right, STATEMENT_STATUS_SUPPORTED), (wrong, STATEMENT_STATUS_CONTRADICTED):
        [statement] = evidence_for(answer.format(word), source).statements
        assert statement.status == status
        assert cell in source[statement.source_start : statement.source_end]


def test_each_clause_has_its_own_direction():
    evidence = evidence_for("Revenue rose and cost of revenue rose in 2023.", ACCOUNTS)
    [statement] = evidence.statements
    assert statement.status == STATEMENT_STATUS_CONTRADICTED
    assert "9,100" in ACCOUNTS[statement.source_start : statement.source_end]


def test_a_result_with_a_row_for_each_year_shows_a_direction():
    result = result_of(["year", "revenue"], [[2023, 900], [2024, 700]])
    [statement] = evidence_for("Revenue rose in 2024.", result).statements
    assert (statement.status, statement.row, statement.column) == (STATEMENT_STATUS_CONTRADICTED, 1, 1)


@pytest.mark.parametrize(
    "answer",
    [
        "Revenue fell in Asia in 2023.",
        "Licence revenue fell in 2023.",
        "Revenue fell in Q4 2023.",
        "Revenue fell in 2022.",
        "Revenue did not fall in 2023.",
        "Revenue may fall.",
        "Revenue growth fell in 2023.",
        "Revenue was lower than expected in 2023.",
    ],
)
def test_a_row_does_not_contradict_a_claim_about_something_else(answer):
    [statement] = evidence_for(answer, ACCOUNTS).statements
    assert statement.status != STATEMENT_STATUS_CONTRADICTED
