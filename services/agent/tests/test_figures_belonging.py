"""A number belongs to its row, column, period and company."""

import random

import pytest

from citewell.v1.collections_pb2 import Collection
from citewell.v1.evidence_pb2 import STATEMENT_STATUS_CONTRADICTED, VERDICT_DEGRADED, VERDICT_VERIFIED
from citewell.v1.sources_pb2 import Source
from tests.support.figures import ACCOUNTS, REGIONS, evidence_for, result_of, wrong_figures
from tests.support.model_server import Says


@pytest.mark.parametrize(
    "answer",
    [
        "Revenue was $14,694 million in 2023, up from $13,200 million in 2022.",
        "In 2023, revenue rose 11.3% to $14.7 billion, while cost of revenue fell 3.2%.",
        "Revenue rose from $13,200 million to $14,694 million in 2023.",
        "R&D spending was $1,250 million in FY23.",
        "Sales came to $14,694 million.",
        "Revenue was $13,200 million and $14,694 million in 2022 and 2023, respectively.",
        "The company had a net loss of $410 million in 2022.",
        "Revenue by year:\n- 2022: $13,200 million\n- 2023: $14,694 million",
        "| Year | Revenue |\n|---|---|\n| 2022 | $13,200 million |\n\n",
    ],
)
def test_a_cell_in_its_own_place_passes(answer):
    assert wrong_figures(answer, ACCOUNTS) == []


@pytest.mark.parametrize(
    ("answer", "wrong"),
    [
        ("Revenue was $13,200 million in 2023.", ["13,200 million"]),
        ("FY2022 revenue: $14.7 billion.", ["14.7 billion"]),
        ("Revenue was $9,100 million in 2023.", ["9,100 million"]),
        ("Cost of revenue was $14,694 million.", ["14,694 million"]),
        ("Net income was $1,250 million in 2023.", ["1,250 million"]),
        ("Revenue grew 25.0% and research and development 11.3%.", ["25.0%", "11.3%"]),
        ("Revenue by year:\n- 2023: $13,200 million", ["13,200 million"]),
        ("| Year | Revenue |\n|---|---|\n| 2022 | $9,400 million |\n\n", ["9,400 million"]),
        ("Cost of revenue rose to $9,100 million in 2023.", ["9,100 million"]),
        ("Cost of revenue rose 3.2%.", ["3.2%"]),
        ("The company made a profit of $410 million in 2022.", ["410 million"]),
        ("The company had a net loss of $730 million in 2023.", ["730 million"]),
    ],
)
def test_a_cell_in_another_place_or_with_another_sign_is_found(answer, wrong):
    assert wrong_figures(answer, ACCOUNTS) == wrong


FILING = """(Millions, except per share amounts)

| | 2022 | 2021 |
| - | - | - |
| Selling, general and administrative expenses | 9,049 | 7,197 |
| Research and development expense, net | 1,862 | 1,994 |
| | 10,911 | 9,191 |
| Interest rate swaps | 779 | 768 |
| Repayment of debt (maturities greater than 90 days) | 1,034 | 962 |
| Earnings per share attributable to 3M common shareholders — basic | $10.21 | $10.23 |
| Earnings per share attributable to 3M common shareholders — diluted | $10.18 | $10.12 |
"""
PERIODS = """| Q4 | 2022 | % Change |
| - | - | - |
| U.S. | 12,516 | 2.9% |
| International | 11,190 | 1.5% |

| Full Year | 2022 | % Change |
| - | - | - |
| U.S. | 48,580 | 3.0% |
| International | 46,363 | 0.6% |
"""
PAYMENTS = "(dollars in millions)\n\n| Year | Pensions |\n|-|-|\n| 2023 | 1,648 |\n| 2024 | 1,097 |"
SHARES = "| | 2023 Percent to Sales | 2022 Percent to Sales |\n|-|-|-|\n| Research | 15.0 | 15.4 |"
STOCK = "| Product | Cost |\n|-|-|\n| SKU-8847 | $45 |\n| SKU-9201 | $32 |"


@pytest.mark.parametrize(
    ("source", "answer", "right", "wrong"),
    [
        (FILING, "SG&A was ${} million in 2022.", "9,049", "1,862"),
        (FILING, "R&D fell {}% in 2022.", "6.6", "25.7"),
        (FILING, "Diluted EPS was ${} in 2022.", "10.18", "10.21"),
        (FILING, "The two came to ${} million in 2022.", "10,911", "9,191"),
        (FILING, "Interest rate swaps were ${} million in 2022.", "779", "768"),
        (FILING, "Repayment of debt with greater maturities was ${} million in 2022.", "1,034", "779"),
        (SHARES, "Research was {}% of sales in 2023.", "15.0", "15.4"),
        (PERIODS, "Full-year U.S. sales rose {}%.", "3.0", "2.9"),
        (PERIODS, "US sales were {} in Q4.", "12,516", "11,190"),
        (PAYMENTS, "Pensions will cost ${} million in 2024.", "1,097", "1,648"),
        (STOCK, "SKU-9201 costs ${}.", "32", "45"),
        ("In the third quarter of 2022, the gain was $2.7 billion.", "It gained $2.7B in {}'22.", "Q3", "Q4"),
        (FILING, "R&D ranged from $1.9 to ${} billion over 2021 to 2022.", "2.0", "2.2"),
    ],
)
def test_a_row_or_period_may_be_named_as_analysts_name_it(source, answer, right, wrong):
    assert wrong_figures(answer.format(right), source) == []
    assert len(wrong_figures(answer.format(wrong), source)) == 1


def test_the_contradiction_is_the_cell_that_the_claim_names():
    [statement] = evidence_for("Revenue was $13,200 million in 2023.", ACCOUNTS).statements
    assert statement.status == STATEMENT_STATUS_CONTRADICTED
    assert ACCOUNTS[statement.source_start : statement.source_end] == "14,694"


def test_the_question_may_name_the_year():
    answer = "Revenue was $13,200 million."
    assert wrong_figures(answer, ACCOUNTS, question="What was revenue in 2022?") == []
    assert wrong_figures(answer, ACCOUNTS, question="What was revenue in 2023?") == ["13,200 million"]


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("Sales rose 5% in 2022 and 8% in 2023.", "In 2023 sales grew 8%.", "In 2023 sales grew 5%."),
        (
            "Sales rose 5% and 8% in 2022 and 2023, respectively.",
            "Sales rose 8% in 2023.",
            "Sales rose 8% in 2022.",
        ),
        ("Europe and Asia grew 5% and 8%, respectively.", "Asia grew 8%.", "Asia grew 5%."),
        (
            "Of staff, 62% work remotely and 38% in the office.",
            "38% are in the office.",
            "38% work remotely.",
        ),
        (
            "Hotels are capped at €150. Meals are capped at €40.",
            "Lodging is up to €150.",
            "Meals are up to €150.",
        ),
        (
            "Late shifts earn 15% on top of the hourly rate, and night shifts 30%.",
            "Night shifts earn 30% on top of the hourly rate.",
            "Night shifts earn 15%.",
        ),
        ("Acme has 40 stores and 500 staff.", "Acme's stores have 500 workers.", "Acme has 500 stores."),
        (REGIONS, "South had 52 returns.", "South had 52 orders."),
    ],
)
def test_a_number_belongs_to_its_clause(source, right, wrong):
    assert wrong_figures(right, source) == []
    assert len(wrong_figures(wrong, source)) == 1


@pytest.mark.parametrize(
    "text", ["Revenue was ${} million.", "| $ million | 2022 |\n|-|-|\n| Revenue | {} |"]
)
def test_a_number_belongs_to_the_company_of_its_document(text):
    first = Source(number=1, document="filings/3M_2022_10K.pdf", text=text.format("34,229"))
    second = Source(number=2, document="filings/BESTBUY_2022_10K.pdf", text=text.format("51,761"))
    assert wrong_figures("3M had revenue of $34,229 million in 2022.", first, second) == []
    assert wrong_figures("Best Buy's revenue was $34,229 million.", first, second) == ["34,229 million"]
    assert wrong_figures("3M's revenue was $51,761 million.", first, second) == ["51,761 million"]


def test_a_title_names_the_company_and_the_year():
    first = Source(number=1, document="a.pdf", title="Acme report 2022", text="Revenue was $500 million.")
    second = Source(number=2, document="b.pdf", title="Globex report 2023", text="Sales hit $700 million.")
    assert wrong_figures("Globex had revenue of $700 million in 2023.", first, second) == []
    assert wrong_figures("Acme's revenue was $700 million.", first, second) == ["700 million"]


def test_each_cell_of_a_result_supports_only_its_own_row_and_column():
    randomness = random.Random(7)
    for _ in range(30):
        values = iter(randomness.sample(range(3000, 9000), 8))
        keys = [(region, year) for region in ("North", "South") for year in (2022, 2023)]
        rows = [[region, year, next(values), next(values)] for region, year in keys]
        source = result_of(["region", "year", "orders", "returns"], rows)
        named, taken = (
            randomness.choice([(row, column) for row in range(4) for column in (2, 3)]) for _ in "ab"
        )
        region, year = keys[named[0]]
        answer = f"In {year}, {region} had {rows[taken[0]][taken[1]]:,} {source.result.columns[named[1]]}."
        assert (not wrong_figures(answer, source)) == (named == taken), (answer, rows)


def test_a_late_row_of_a_long_result_is_found():
    source = result_of(["name", "total"], [["Shop", 7 * row] for row in range(5000)])
    [support] = evidence_for("One shop has 34,993.", source).supports
    assert (support.row, support.column) == (4999, 1)


def test_a_run_checks_a_tables_scale_year_and_sum(admin, agent, configure, model, folder):
    table = "| | 2023 | 2022 |\n|---|---|---|\n| Revenue | 5,120 | 4,000 |\n| Net income | 610 | 450 |"
    admin.apply(Collection(name=agent))
    admin.add(agent, folder({"results.md": f"# Results\n\nIn € million\n\n{table}\n"}))
    configure(collections=[agent])

    def evidence_of(answer):
        model.script(Says([answer]))
        return admin.ask("What was the revenue?", agent=agent).evidence

    assert evidence_of("Revenue was €5,120 million in 2023 [1].").verdict == VERDICT_VERIFIED
    assert evidence_of("Revenue was €4,000 million in 2023 [1].").verdict == VERDICT_DEGRADED
    assert evidence_of("Revenue was $5,120 million in 2023 [1].").verdict == VERDICT_DEGRADED
    growth = evidence_of("Revenue rose 28% in 2023 [1].")
    assert (growth.verdict, len(growth.calculations)) == (VERDICT_VERIFIED, 1)
