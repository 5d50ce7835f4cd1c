"""A number in prose belongs to its own clause, also as an operand."""

import pytest

from citewell.v1.evidence_pb2 import STATEMENT_STATUS_CONTRADICTED
from tests.support.figures import ACCOUNTS, evidence_for, wrong_figures

TRIAL = (
    "The trial enrolled 2,400 patients at 18 hospitals. The treatment failed in 300 patients. "
    "Nausea occurred in 12% of patients and headache in 7%. The adult dose is 50 mg twice daily. "
    "A total of 150 patients withdrew."
)
BUDGETS = "Managers get a travel budget of $4,000, and engineers get $1,500."
REPORT = (
    "Headcount fell from 9,400 to 8,900 during 2024. The marine division made a loss of €45 million. "
    "The energy division made a profit of €210 million."
)
CONTRACT = (
    "The Customer shall pay each invoice within 30 days. Either party may terminate on 90 days' notice. "
    "The monthly fee is £12,000."
)


@pytest.mark.parametrize(
    ("source", "answer", "cited"),
    [
        (TRIAL, "Headache was reported by 12% of patients.", "7%"),
        (TRIAL, "300 patients withdrew.", "150"),
        (BUDGETS, "Engineers have a travel budget of $4,000.", "1,500"),
        (REPORT, "The marine division earned €210 million.", "45 million"),
        (CONTRACT, "Invoices must be paid within 90 days.", "30"),
    ],
)
def test_the_named_clause_contradicts_a_number_of_another(source, answer, cited):
    [statement] = evidence_for(answer, source).statements
    assert statement.status == STATEMENT_STATUS_CONTRADICTED
    assert cited in source[statement.source_start : statement.source_end]


@pytest.mark.parametrize(
    ("source", "answer", "right", "wrong"),
    [
        (TRIAL, "{} of patients withdrew.", "6.25%", "50%"),
        (TRIAL, "Headache was reported by {} of patients.", "7%", "12.5%"),
        (TRIAL, "The treatment failed in {} of the 2,400 patients.", "12.5%", "6.25%"),
        (TRIAL, "A total of {} of patients withdrew.", "6.25%", "50%"),
        (TRIAL, "The failure rate was {}.", "12.5%", "50%"),
        (TRIAL, "The daily dose is {} mg in total.", "100", "150"),
        (TRIAL, "The dose for adults is {} mg twice a day.", "50", "100"),
        (REPORT, "Headcount was {}.", "cut by 500", "raised by 500"),
        (CONTRACT, "The fees add up to £{} a year.", "144,000", "120,000"),
        (ACCOUNTS, "Over the {} years, revenue totalled $27,894 million.", "two", "three"),
    ],
)
def test_a_calculation_takes_its_operands_from_the_clauses_named(source, answer, right, wrong):
    assert wrong_figures(answer.format(right), source) == []
    assert len(wrong_figures(answer.format(wrong), source)) == 1


def test_a_numbered_step_does_not_take_the_words_of_the_sentence_before():
    source = "Start with 3 thick oak boards. 1  Sand each edge smooth. 2  Glue the joints."
    assert wrong_figures("Take 3 thick oak boards and sand each edge smooth.", source) == []
