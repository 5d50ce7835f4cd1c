"""A number that follows from cited numbers is recomputed."""

import random

import pytest

from tests.support.figures import ACCOUNTS, REGIONS, evidence_for, result_of, wrong_figures

TRAVEL = "A hotel costs €150 a night. The flight costs €420. Members get a discount of 20%."


@pytest.mark.parametrize(
    ("source", "answer", "expression"),
    [
        (REGIONS, "North and South had 2,200 orders together.", "1,340 + 860 = 2,200"),
        (REGIONS, "There were 2,615 orders in total.", "1,340 + 860 + 415 = 2,615"),
        (REGIONS, "North had 480 more orders than South.", "1,340 − 860 = 480"),
        (REGIONS, "The average number of returns was 50.", "(67 + 52 + 31) ÷ 3 = 50"),
        (REGIONS, "North accounts for 51% of orders.", "1,340 ÷ (1,340 + 860 + 415) = 51%"),
        (REGIONS, "North had 3.2 times the orders of West.", "1,340 ÷ 415 = 3.2"),
        (
            ACCOUNTS,
            "Revenue rose by $1,494 million in 2023.",
            "14,694 million − 13,200 million = 1,494 million",
        ),
        (ACCOUNTS, "The net margin was 5.0% in 2023.", "730 million ÷ 14,694 million = 5.0%"),
        (ACCOUNTS, "Cost of revenue was 62% of revenue in 2023.", "9,100 million ÷ 14,694 million = 62%"),
        ("Sales were 100 in 2022 and 120 in 2023.", "Sales grew 20%.", "(120 − 100) ÷ 100 = 20%"),
        ("Sales were 100 in 2022. In 2023 they were 80.", "Sales fell 20%.", "(100 − 80) ÷ 100 = 20%"),
        (TRAVEL, "A night in a hotel and the flight total €570.", "150 + 420 = 570"),
        (TRAVEL, "The hotel is €150 and the flight €420. That makes €570 in total.", "150 + 420 = 570"),
        (TRAVEL, "With the discount of 20%, the flight costs €336.", "420 − 420 × 20% = 336"),
    ],
)
def test_a_right_calculation_is_shown(source, answer, expression):
    assert wrong_figures(answer, source) == []
    [calculation] = evidence_for(answer, source).calculations
    assert calculation.expression == expression
    assert all(source[each.source_start].isdecimal() for each in calculation.operands)


@pytest.mark.parametrize(
    ("answer", "wrong"),
    [
        ("Retail grew 9.7% and Wholesale 14.7%.", []),
        ("Revenue grew by €520 million, or 11.3%, from 2022 to 2023.", []),
        ("Over 2022 and 2023 Retail took €6,500 million in total.", []),
        ("It took €5,120 million in 2023: €3,400 million in Retail, €1,720 million in Wholesale.", []),
        (
            "Retail's share of the total fell by 1.0 percentage points, from 67.4% in 2022 to 66.4% in 2023.",
            [],
        ),
        ("Retail had 66.4% of the total in 2023, and others the remaining 33.6%.", []),
        ("Retail grew 14.7% and Wholesale 9.7%.", ["14.7%", "9.7%"]),
        ("Retail fell 9.7% and Wholesale 14.7%.", ["9.7%", "14.7%"]),
    ],
)
def test_each_calculation_belongs_to_its_row(answer, wrong):
    table = (
        "In € million\n\n| Segment | 2022 | 2023 |\n|---|---|---|\n"
        "| Retail | 3,100 | 3,400 |\n| Wholesale | 1,500 | 1,720 |\n| Total | 4,600 | 5,120 |"
    )
    assert wrong_figures(answer, table) == wrong


def test_the_asker_may_give_an_operand():
    evidence = evidence_for("The hotel would cost €450.", TRAVEL, question="What do 3 nights cost?")
    assert [each.expression for each in evidence.calculations] == ["150 × 3 = 450"]


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        (REGIONS, "North and South had 2,300 orders together."),
        (REGIONS, "North and South had 1,755 orders together."),
        (REGIONS, "North and South had 2,615 orders together."),
        (REGIONS, "South had 480 more orders than North."),
        (REGIONS, "North had 2,200 orders."),
        (ACCOUNTS, "Revenue fell by $1,494 million in 2023."),
        (ACCOUNTS, "Revenue rose by $250 million in 2023."),
        (ACCOUNTS, "Cost of revenue rose by $1,494 million in 2023."),
        ("Sales were 100 in 2022 and 120 in 2023.", "Sales fell 20%."),
        ("Sales were 100 in 2022 and 120 in 2023.", "Sales grew 16.7%."),
    ],
)
def test_a_wrong_calculation_is_found(source, answer):
    assert len(wrong_figures(answer, source)) == 1


def test_a_long_column_is_added_up():
    source = result_of(["shop", "orders"], [["Shop", row] for row in range(1000)])
    assert wrong_figures("The total is 499,500 orders.", source) == []
    assert wrong_figures("The total is 19,900 orders.", source) == ["19,900"]


def test_a_random_number_is_seldom_explained():
    randomness = random.Random(3)
    wordings = "Revenue rose {}% in 2023.", "Net income was {}% of revenue.", "Costs total ${},000 million."
    answers = [randomness.choice(wordings).format(randomness.randint(1, 99)) for _ in range(300)]
    assert sum(bool(evidence_for(answer, ACCOUNTS).calculations) for answer in answers) <= 6


@pytest.mark.parametrize("lead_in", ["", "There are two things to note:\n\n- ", "In total:\n\n- "])
@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("It is 8 bytes on 64-bit builds and {} bytes on 32-bit builds.", "4", "40"),
        ("Without arguments, list {} lines around this one. With one, list 11 lines around it.", "11", "22"),
        ("Both offices have {} desks on each floor, and 4 desks in the hall.", "30", "34"),
        ("Names longer than {} bytes are cut, and keys have 8 bytes.", "12", "4"),
    ],
)
def test_a_copied_sentence_with_another_number_is_no_calculation(lead_in, text, right, wrong):
    assert wrong_figures(lead_in + text.format(wrong), text.format(right)) == [wrong]
