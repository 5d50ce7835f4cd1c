"""A number must have its source's scale, unit and currency."""

import pytest

from citewell.v1.sources_pb2 import Source
from tests.support.figures import ACCOUNTS, wrong_figures

PROSE = "Revenue was $14,694 million."


@pytest.mark.parametrize("source", [PROSE, ACCOUNTS])
@pytest.mark.parametrize(
    "amount",
    ["$14,694 million", "$14.7 billion", "USD 14.69bn", "14,694 million dollars", "about $15 billion"],
)
def test_the_same_amount_passes(source, amount):
    assert wrong_figures(f"Revenue was {amount}.", source) == []


@pytest.mark.parametrize("source", [PROSE, ACCOUNTS])
@pytest.mark.parametrize(
    "amount", ["$14,694 billion", "$14,694", "€14,694 million", "14,694 million euros", "$14.7 million"]
)
def test_another_scale_or_currency_is_found(source, amount):
    assert len(wrong_figures(f"Revenue was {amount}.", source)) == 1


@pytest.mark.parametrize(
    ("remark", "right", "wrong"),
    [
        ("In € million", "€5,120 million", "€5,120"),
        ("In € million", "5.12 billion euros", "$5,120 million"),
        ("(in thousands)", "$5.12 million", "$5,120"),
        ("$'000", "$5,120,000", "£5,120,000"),
        ("Mio. €", "5.120 Mio. €", "5.120 €"),
        ("EUR m", "€5,120m", "€5,120bn"),
        ("单位：万元", "5,120万元", "5,120元"),
    ],
)
@pytest.mark.parametrize("place", ["caption", "corner", "heading"])
def test_a_scale_may_be_stated_above_a_table(remark, right, wrong, place):
    caption = f"{remark}\n\n" if place == "caption" else ""
    corner = remark if place == "corner" else ""
    text = f"{caption}| {corner} | 2023 |\n| - | - |\n| Revenue | 5,120 |"
    source = Source(number=1, text=text, headings=[remark] if place == "heading" else [])
    assert wrong_figures(f"Revenue was {right}.", source) == []
    assert len(wrong_figures(f"Revenue was {wrong}.", source)) == 1


def test_an_amount_per_share_has_no_scale():
    assert wrong_figures("Earnings per share were $2.15.", ACCOUNTS) == []
    assert wrong_figures("Earnings per share were $2.15 million.", ACCOUNTS) == ["2.15 million"]


def test_the_question_or_the_answers_header_may_state_the_scale():
    assert wrong_figures("Revenue was $14,694.", ACCOUNTS, question="Revenue, in USD millions?") == []
    table = "| $ {} | 2023 |\n|---|---|\n| Revenue | 14,694 |\n\n"
    assert wrong_figures(table.format("million"), ACCOUNTS) == []
    assert wrong_figures(table.format("billion"), ACCOUNTS) == ["14,694"]


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("Leave is 28 days.", "Leave is four weeks.", "Leave is 28 weeks."),
        ("Notice is 24 months.", "Notice is 2 years.", "Notice is 24 working days."),
        ("It rose 3 percentage points.", "It rose 300 basis points.", "It rose 3%."),
        ("It costs $50 per user per month.", "It costs $50 monthly.", "It costs $50 a year."),
        ("It earned $0.705 a share.", "It earned 70.5 cents a share.", "It earned 70.5 pence a share."),
        ("We have 1,234 clients.", "We have over 1,200 clients.", "We have over 1,300 clients."),
        ("It failed in 300 patients.", "It failed in 300 patients.", "It failed in 1200 patients."),
        ("In 1950 it failed in 300 patients.", "It failed in 1950.", "It failed in 1950 patients."),
    ],
)
def test_a_unit_must_agree(source, right, wrong):
    assert wrong_figures(right, source) == []
    assert len(wrong_figures(wrong, source)) == 1
