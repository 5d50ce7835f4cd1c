"""An answer has its citations and its verdict whichever form its markers have."""

import pytest

from citewell.v1.evidence_pb2 import VERDICT_VERIFIED
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.extractive import quoted_answer
from citewell_agent.answering.whole.notes import renumbered
from citewell_agent.citing.quotes import citations_in
from citewell_agent.evidence.check import check
from citewell_common.markers import find_markers
from tests.support.model_server import Says
from tests.support.runs import QUESTION

FORMS = [
    "【1】",
    "【1†L1-L2】",
    "［1］",
    "[^1]",
    "[Source 1]",
    "[ID:1]",
    "[1, p. 3]",
    "(Source 1)",
    "[[1]](https://example.com/7)",
    "【1:0†source】",
]
SOURCES = [
    Source(number=1, text="Vacation is 28 days. A hotel may cost 150[^2] euros a night."),
    Source(number=2, text="Parking is free."),
]


@pytest.mark.parametrize("marker", FORMS)
@pytest.mark.parametrize(
    "wording", ["Vacation is 28 days {}.", "Vacation is 28 days.{}", "- Vacation is 28 days{}"]
)
def test_each_form_is_a_citation(wording, marker):
    answer = wording.format(marker)
    assert [each.quote for each in citations_in(answer, "", SOURCES)] == ["Vacation is 28 days."]
    assert check(answer, SOURCES).verdict == VERDICT_VERIFIED


@pytest.mark.parametrize(
    "answer",
    [
        "Vacation is 28 days[^1].\n\n[^1]: handbook-2024.md, page 17",
        "“A hotel may cost 150[^2] euros a night.” [1]",
        "A hotel may cost 150[^2] euros a night [1].",
    ],
)
def test_footnotes_definitions_and_a_documents_own_marks_do_no_harm(answer):
    assert [each.number for each in citations_in(answer, "", SOURCES)] == [1]
    assert check(answer, SOURCES).verdict == VERDICT_VERIFIED


@pytest.mark.parametrize(
    "text",
    [
        "A hotel may cost 150[^2] euros, as 【3】 and (Source 4) say.",
        "| Item | Euros |\n|---|---|\n| Hotel | 150[^2] |\n| Hotel tax [Source 3] | 5 |",
    ],
)
def test_an_answer_without_a_model_cites_only_what_it_quotes(text):
    sources = [Source(number=1, text=text)]
    answer, _ = quoted_answer("What may a hotel cost?", sources)
    assert {number for number, _ in find_markers(answer)} == {1}


def test_notes_get_the_runs_numbers_in_the_usual_form():
    notes = "One【1†L4】. Two [Sources 2, 3]. Three[^2].\n[^2]: report.pdf"
    assert renumbered(notes, {1: 7, 2: 8}).strip() == "One [7]. Two [8]. Three [8]."


def test_a_run_keeps_the_models_form_and_a_follow_up_drops_it(admin, agent, model):
    answer = "You get 28 days of paid vacation【1†L1-L2】."
    model.script(Says([answer[:-6], answer[-6:]]))
    run = admin.ask(QUESTION, agent=agent)
    assert (run.output, run.evidence.verdict) == (answer, VERDICT_VERIFIED)
    assert [citation.number for citation in run.citations] == [1]
    admin.ask("And in my first year?", agent=agent, conversation_id=run.conversation_id)
    assert "†" not in model.calls[-1].text
