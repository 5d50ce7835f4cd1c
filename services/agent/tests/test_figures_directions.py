"""A rise, a fall, a profit or a loss must be what the numbers show."""

import pytest

from citewell.v1.evidence_pb2 import VERDICT_DEGRADED, VERDICT_VERIFIED
from citewell.v1.sources_pb2 import SOURCE_KIND_METRIC, Source
from citewell.values import packed
from tests.support.figures import evidence_for, result_of, wrong_figures

LOSSES = """(Dollars in millions)

| | 2022 | 2021 |
| - | - | - |
| Interest expense | (290) | (159) |
| Net loss | (5,053) | (4,290) |
| Operating margin | 19.1% | 20.8% |
| (Loss)/earnings from operations: | | |
| Defense | (3,544) | 1,544 |
"""


def metric(name, text, value):
    return Source(
        number=1, kind=SOURCE_KIND_METRIC, document=name, text=f"{name}: {text}", value=packed(value)
    )


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("Costs {} from $730M to $690M.", "fell", "rose"),
        ("Costs {} slightly to $690M from $730M.", "decreased", "increased"),
        ("Costs were $690M, {} from $730M.", "down", "up"),
        ("Costs were $690M, {} $40M from $730M.", "down", "up"),
    ],
)
def test_a_change_must_go_the_way_of_its_two_values(answer, right, wrong):
    source = "Costs were $690 million, against $730 million."
    assert wrong_figures(answer.format(right), source) == []
    assert wrong_figures(answer.format(wrong), source) != []


@pytest.mark.parametrize(
    "answer",
    [
        "Higher costs moved the margin from 20% to 18%.",
        "The margin did not rise, but went from 20% to 18%.",
        "The cost ratio improved from 20% to 18%.",
        "Fees are lower, from 18% to 20%.",
        "You pay 18%, and higher tiers go up from 20%.",
        "The result fell from (18%) to (20%).",
        "Acme climbed from 20th to 18th.",
    ],
)
def test_a_word_of_direction_may_be_about_something_else(answer):
    assert wrong_figures(answer, "It went from 20% to 18%, and from place 20 to place 18.") == []


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ("Interest expense {} to $290 million in 2022.", "rose", "fell"),
        ("The net loss {} to $5,053 million in 2022.", "widened", "narrowed"),
        ("The net loss {} from $(4,290)M to $(5,053)M.", "widened", "narrowed"),
        ("There was a net {} of $5.05 billion in 2022.", "loss", "profit"),
        ("Defense {} $3,544 million in 2022.", "lost", "earned"),
        ("Operating margin {} 170 basis points in 2022.", "contracted", "improved"),
    ],
)
def test_a_table_shows_the_direction_of_costs_losses_and_margins(answer, right, wrong):
    assert wrong_figures(answer.format(right), LOSSES) == []
    assert len(wrong_figures(answer.format(wrong), LOSSES)) == 1


@pytest.mark.parametrize(
    "source", [metric("revenue", "€1,250.50", 1250.5), result_of(["revenue"], [[1250.5]])]
)
def test_a_lone_value_shows_no_change(source):
    assert wrong_figures("Revenue was €1,250.50.", source) == []
    assert wrong_figures("Revenue fell to €1,250.50.", source) == ["1,250.50"]
    assert wrong_figures("Revenue rose to €1,250.50.", source) == ["1,250.50"]
    assert wrong_figures("Revenue fell to €1,250.50.", source, "Revenue fell this week.") == []


def test_a_comma_between_thousands_hides_no_direction():
    source = "There were 7,369 orders, and then 6,539."
    assert wrong_figures("Orders rose from 7,369 to 6,539.", source) == ["6,539"]


def test_a_metric_of_growth_has_a_sign():
    growth = metric("revenue-growth", "5.0%", 0.05)
    assert evidence_for("Revenue grew 5.0%.", growth).verdict == VERDICT_VERIFIED
    assert evidence_for("Revenue fell 5.0%.", growth).verdict == VERDICT_DEGRADED
