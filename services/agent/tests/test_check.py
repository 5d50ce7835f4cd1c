"""The check of markers and quotations, and of the values in JSON."""

import json

import pytest

from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.check import check
from citewell_agent.evidence.structured import values_only

POLICY = Source(
    number=1,
    title="Travel policy",
    text="Staff get twenty-eight days. It’s “fair and\nequal” for all. Ask first.",
)
PARKING = Source(number=2, text="Parking costs 41 euros and is never free.")


def findings(answer):
    evidence = check(answer, [POLICY, PARKING])
    assert all(answer[each.start : each.end] == each.text for each in evidence.findings)
    return [(each.code, each.text) for each in evidence.findings]


@pytest.mark.parametrize(
    "quotation",
    ["“Staff get twenty-eight days”", '"it\'s fair and equal"', "“staff … days”", "the “Travel policy”"],
)
def test_a_faithful_quotation_passes(quotation):
    assert findings(f"So: {quotation} [1].") == []


@pytest.mark.parametrize(
    "claim",
    [
        "It says 'Parking is always free'",
        "It says “Parking is\nalways free”",
        "“Parking costs 41 euros and is [always] free”",
        "> Parking is always free\n\n",
    ],
)
def test_a_changed_quotation_is_marked_in_any_form(claim):
    assert [code for code, _ in findings(f"{claim} [1][2].")] == ["unsupported_quote"]


@pytest.mark.parametrize(
    "answer",
    [
        "> **Note:** ask first [1].",
        "> Staff get twenty-eight days.\n> — Travel policy [1]",
    ],
)
def test_what_only_looks_like_a_quotation_passes(answer):
    assert findings(answer) == []


def test_a_mark_for_inches_opens_no_quotation():
    source = Source(number=1, text="Screens are 17 inches or 24 inches wide.")
    assert not check('Screens are 17" or 24" wide [1].', [source]).findings


def test_an_answer_must_cite_a_source_of_its_run():
    assert findings("Staff get 28 days.") == [("nothing_cited", "")]
    assert findings("Staff get 28 days [1][9].") == [("unknown_source", "[9]")]


def test_a_quotation_or_a_number_must_be_in_the_source_that_is_cited():
    assert findings("It is “never free” [1]. It costs 41 [2].") == [("unsupported_quote", "never free")]
    assert findings("Parking costs 41 euros [1].") == [("unsupported_number", "41")]


def test_only_the_values_of_json_are_checked():
    text = json.dumps({"top 10": [28, 30], "why": 'Parking is "never free" [2].\nAsk first [1].'})
    assert [each.text for each in check(values_only(text), [POLICY, PARKING], shown=text).findings] == ["30"]
