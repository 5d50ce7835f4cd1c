"""A calculation that an answer writes out is worked out as it stands."""

import pytest

from tests.support.figures import ACCOUNTS, evidence_for, wrong_figures

ALLOWANCES = "A weekday night pays €45. A Sunday pays €100. The car rate is 47p a mile."


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("Gross profit = $14,694M − $9,100M = **$RESULTM**", "5,594", "5,694"),
        ("Gross profit = 14,694 - 9,100 = $RESULT million", "5,594", "5,494"),
        ("Net margin = 730 / 14,694 × 100 ≈ RESULT%", "4.97", "5.53"),
        ("Gross margin = (14,694 − 9,100) ÷ 14,694 = RESULT%", "38.1", "31.8"),
        (r"\[ \text{Net margin} = \frac{730}{14{,}694} \approx RESULT\% \]", "5.0", "6.0"),
        (r"\frac{\$730\text{M}}{\$14{,}694\text{M}} \times 100 = RESULT\%", "5.0", "6.0"),
        ("Growth = (14,694 / 13,200)^(1/2) − 1 = RESULT%", "5.5", "6.5"),
        ("Ratio = ($9,100 + $1,250) / $14,694\n= $10,350 / $14,694\n≈ RESULT", "0.70", "0.62"),
        ("1. Profit = 14,694 − 9,100 = 5,594\n2. Margin = 5,594 / 14,694 = RESULT%", "38", "42"),
        ("It was $RESULT million (revenue of $14,694 million less cost of $9,100 million).", "5,594", "559"),
        (
            "- 2023: 9,100 / 14,694 = 61.9%\n- 2022: 9,400 / 13,200 = 71.2%\n\n(61.9% + 71.2%) / 2 = RESULT%",
            "66.6",
            "67.6",
        ),
    ],
)
def test_a_formula_must_give_its_result(answer, right, wrong):
    assert wrong_figures(answer.replace("RESULT", right), ACCOUNTS) == []
    [text] = wrong_figures(answer.replace("RESULT", wrong), ACCOUNTS)
    assert text.startswith(wrong)


def test_a_formula_is_shown_with_the_sources_values():
    [calculation] = evidence_for("Gross margin = (14,694 - 9,100) / 14,694 = 38.1%", ACCOUNTS).calculations
    assert calculation.expression == "(14,694 million − 9,100 million) ÷ 14,694 million = 38.1%"
    assert [ACCOUNTS[each.source_start : each.source_end] for each in calculation.operands] == [
        "14,694",
        "9,100",
    ]


@pytest.mark.parametrize(
    ("answer", "wrong"),
    [
        ("Profit = 14,694 − 9,000 = 5,694", ["9,000", "5,694"]),
        ("Profit = $14,694M − $9,100M = €5,594M", ["5,594M"]),
        ("Profit = $14,694M − $9,100M = $5,594B", ["5,594B"]),
        ("Profit = 14,694 − 9,100 − 1,250 = 5,594", ["5,594"]),
        ("Margin in 2023 = 9,400 / 13,200 = 71.2%", ["71.2%"]),
        ("Margin in 2023 = 9,400 / 14,694 = 64.0%", ["64.0%"]),
    ],
)
def test_right_arithmetic_does_not_excuse_a_wrong_operand_or_unit(answer, wrong):
    assert wrong_figures(answer, ACCOUNTS) == wrong


def test_a_result_may_be_repeated_for_its_own_period():
    working = "Cost ratio = 9,100 / 14,694 = 61.9%\n\n"
    assert wrong_figures(f"{working}So it was about 62% in 2023.", ACCOUNTS) == []
    assert wrong_figures(f"{working}So it was about 62% in 2022.", ACCOUNTS) == ["62%"]


@pytest.mark.parametrize(
    ("answer", "wrong"),
    [
        ("A week pays **€325**: 5 nights × €45 + €100.", []),
        ("You can claim 120 × £0.47 = £56.40.", []),
        ("A week pays €45 × 17 = €765.", ["17", "765"]),
        ("A night pays €45 + 5 = €50.", ["5", "50"]),
        ("It pays 4 x €45.", ["4"]),
    ],
)
def test_only_a_small_count_or_the_askers_number_needs_no_source(answer, wrong):
    assert wrong_figures(answer, ALLOWANCES, question="I drove 120 miles.") == wrong


def test_a_result_may_come_before_its_working():
    answer = "The coverage was **{}**.\n\nCosts = 9,100 + 1,250 = 10,350\n\nCoverage = 14,694 / 10,350 = 1.42"
    assert wrong_figures(answer.format("1.42"), ACCOUNTS) == []
    assert wrong_figures(answer.format("1.24"), ACCOUNTS) == ["1.24"]
