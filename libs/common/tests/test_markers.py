import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell_common.markers import find_markers, markers_in, without_false_markers, without_markers

CASES = json.loads((Path(__file__).parents[3] / "tests/support/markers.json").read_text())
FORMS = [case for case in CASES if case["text"].startswith("Vacation is 28 days ")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"])
def test_markers_are_read_as_models_write_them(case):
    text = case["text"]
    assert [text[marker.start : marker.end] for marker in markers_in(text)] == case["markers"]
    assert [number for number, _ in find_markers(text)] == case["numbers"]


@given(st.lists(st.sampled_from(FORMS)), st.sampled_from([" ", "\n", "\n\n- "]))
def test_sentences_cite_together_what_they_cite_alone(cases, between):
    text = between.join(case["text"] for case in cases)
    assert [number for number, _ in find_markers(text)] == [n for case in cases for n in case["numbers"]]
    assert without_markers(text) == between.join(["Vacation is 28 days."] * len(cases))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"])
def test_a_documents_own_references_cite_nothing_once_they_are_rewritten(case):
    assert markers_in(without_false_markers(case["text"])) == []


def test_rewritten_references_keep_their_words():
    assert without_false_markers("As shown [3], and in [Source 2].") == "As shown (3), and in Source 2."
    assert without_false_markers("“It is 150[^2].”") == "“It is 150[^2].”"


def test_the_definitions_of_footnotes_are_removed_with_their_marks():
    assert without_markers("It is 28 days[^1].\n\n[^1]: handbook.md").strip() == "It is 28 days."
