"""Slips in answers from handbooks, price lists and other small tables."""

import pytest

from tests.support.figures import ACCOUNTS, REGIONS, wrong_figures

BANDS = """| Service | Leave |
|-|-|
| Less than 2 years | 24 days |
| 2 to 4 years | 26 days |
| 5+ years | 30 days |
"""
BARE_BANDS = "| Years of service | Days |\n|-|-|\n| 0–1 | 24 |\n| 2–4 | 26 |\n| 5 or more | 30 |"
ORDERS = "| Order | Shipping |\n|-|-|\n| Under $50 | $8 |\n| $50 to $200 | $5 |\n| Over $200 | $2 |"
CANTEEN = """Prices are in pounds.

                  Employees   Interns
Porridge          1.20        0.60
Dish of the day   4.40        2.20
"""
TABBED = "Plan\tPrice\tUsers\nBasic\t$10\t3\nPro\t$25\t12\n"
RULED = "Grade   Days\n-----   ----\nA       25\nB       28\n"
PLANS = """| Plan | Price per month | Last change |
|-|-|-|
| Basic | $10 | 2024-10-22 |
| Pro | $25 | 2024-10-25 |
"""
BALANCES = "| | 2021 | 2020 |\n|-|-|-|\n| Cash | $11,258 | $12,277 |\n| Bonds | $917 | $1,028 |"
NOTICE = "Notice periods:\n- Staff: 1 month\n- Managers: 3 months\n- Directors: 6 months"
LISTED_BANDS = "Leave:\n- Less than 2 years: 22 days\n- 2 to 5 years: 25 days\n- More than 5 years: 28 days"
PROSE_BANDS = "Staff with under 3 years of service get 20 days. Those with 3 or more years get 25 days."
PROSE_PLANS = "The Starter plan costs $9. The Growth plan costs $29."
ABSENCE = "| Grade | Annual leave | Sick days |\n|-|-|-|\n| Senior | 26 days | 12 days |"
STUDY = "Of 600 participants, 412 completed the study and 188 withdrew."
RETURNS = "Items can be returned within 30 days; electronics within 14 days."


@pytest.mark.parametrize(
    ("source", "answer", "right", "wrong"),
    [
        # The row of a range
        (BANDS, "With 3 years of service you get {} days.", "26", "30"),
        (BANDS, "Staff with 2 to 4 years get {} days.", "26", "24"),
        (BANDS, "With under 2 years, leave is {} days.", "24", "26"),
        (BARE_BANDS, "After 5 years you get {} days.", "30", "26"),
        (BARE_BANDS, "You get {} days with seven years of service.", "30", "24"),
        (ORDERS, "Shipping is ${} for an order of $120.", "5", "8"),
        (LISTED_BANDS, "With 3 years you get {} days.", "25", "28"),
        (PROSE_BANDS, "With 4 years of service you get {} days.", "25", "20"),
        (BANDS, "With {} years you get 26 days.", "4", "6"),
        # A table in a text file
        (CANTEEN, "Interns pay £{} for the dish of the day.", "2.20", "4.40"),
        (CANTEEN, "Porridge costs employees £{}.", "1.20", "4.40"),
        (TABBED, "Pro has {} users.", "12", "3"),
        (RULED, "Grade A has {} days.", "25", "28"),
        (RULED, "Grade B gets {} more days than grade A.", "3", "4"),
        # Another dollar, or another rate
        (PLANS, "Pro costs {}25.", "US$", "A$"),
        (PLANS, "Pro costs 25 {}.", "dollars", "Canadian dollars"),
        ("In Canada the fee is $25.", "The fee is {}25.", "C$", "A$"),
        ("The fee is US$25.", "The fee is {}25.", "$", "C$"),
        (PLANS, "Pro costs $25 a {}.", "month", "year"),
        (ACCOUNTS, "Revenue was {}14.69 billion, up 11% from $13.2 billion.", "US$", "A$"),
        # One date for two amounts
        (BALANCES, "It held ${} in cash plus $917 in bonds in 2021.", "11,258", "12,277"),
        (BALANCES, "Cash was ${} and bonds were $1,028 in 2020.", "12,277", "11,258"),
        # A pronoun
        (PLANS, "Pro costs $25; it last changed on October {}, 2024.", "25", "22"),
        (PLANS, "Pro costs $25. Its last change was on {} October 2024.", "25", "22"),
        (PLANS, "The Pro plan is for teams. It costs ${}.", "25", "10"),
        # Limits, extremes and short clauses
        ("Up to 5 days may be carried over.", "You can carry over {} 5 days.", "at most", "at least"),
        ("Use at least 12 characters.", "Use {} 12 characters.", "a minimum of", "up to"),
        (REGIONS, "{} orders.", "North had the most, with 1,340", "South had the most, with 860"),
        (REGIONS, "West had the {} returns, at 31.", "fewest", "highest"),
        (ABSENCE, "Senior staff get {} days of annual leave.", "26", "12"),
        (STUDY, "{}.", "188 participants dropped out", "600 participants withdrew"),
        (NOTICE, "Managers have a notice period of {} months.", "3", "6"),
        (RETURNS, "Electronics can be returned within {} days.", "14", "30"),
    ],
)
def test_one_slip_is_found(source, answer, right, wrong):
    assert wrong_figures(answer.format(right), source) == []
    assert wrong_figures(answer.format(wrong), source) != []


@pytest.mark.parametrize(
    ("source", "question", "answer", "right", "wrong"),
    [
        (BANDS, "I have been here 3 years. How much leave do I get?", "You get {} days.", "26", "30"),
        (PROSE_PLANS, "How much is the Growth plan?", "It costs ${}.", "29", "9"),
        (PLANS, "How much is Pro?", "It costs ${} a month.", "25", "10"),
    ],
)
def test_the_question_may_choose_the_row(source, question, answer, right, wrong):
    assert wrong_figures(answer.format(right), source, question=question) == []
    assert wrong_figures(answer.format(wrong), source, question=question) == [wrong]


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        (BANDS, "You get 26 days now, and 30 days after 5 years."),
        (BANDS, "The most that you can get is 30 days."),
        (BANDS, "Leave ranges from 24 to 30 days."),
        (PLANS, "Basic costs $10. It is cheaper than the next plan at $25."),
    ],
)
def test_an_answer_may_go_on_to_other_rows(source, answer):
    assert wrong_figures(answer, source, question="What applies after 3 years?") == []
