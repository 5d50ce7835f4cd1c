"""Whatever the sources are, a prompt keeps to its budget and loses no row."""

import re

from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.search_pb2 import Hit
from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE, Source
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.presentation import present_sources
from citewell_agent.context.selection import first_that_fit, relevant_passages
from citewell_common.internal.v1.retrieval_pb2 import Excerpt

HEADERS = ["", "| a | b |\n|---|---|\n", "Prices\n\n| a | b |\n|---|---|\n", "| c | d |\n|---|---|\n"]
headers = st.sampled_from(HEADERS)
cells = st.integers(0, 200).map(lambda length: "x" * length)


@st.composite
def sources(draw):
    places = draw(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 8)), unique=True, min_size=1))
    return [
        Source(
            number=number,
            kind=SOURCE_KIND_PASSAGE,
            document=document,
            position=position,
            text=f"{draw(headers)}| row {document}{position} | {draw(cells)} |",
        )
        for number, (document, position) in enumerate(places, 1)
    ]


@given(sources())
def test_each_source_is_shown_once_in_its_documents_order(sources):
    text = present_sources(sources)
    documents = list(dict.fromkeys(source.document for source in sources))
    in_order = sorted(sources, key=lambda source: (documents.index(source.document), source.position))
    assert re.findall(r"^\[(\d+)\] ", text, re.MULTILINE) == [str(source.number) for source in in_order]
    assert re.findall(r"row (\w+)", text) == [f"{source.document}{source.position}" for source in in_order]


@given(sources())
def test_a_row_stands_below_its_own_header(sources):
    text = present_sources(sources)
    for source in sources:
        if own_header := re.findall(r"^\| \w \| \w \|$", source.text, re.MULTILINE):
            above = text[: text.index(f"row {source.document}{source.position}")]
            assert re.findall(r"^\| \w \| \w \|$", above, re.MULTILINE)[-1:] == own_header


@given(sources(), st.none() | st.integers(0, 600), st.none() | st.integers(0, 600))
def test_the_first_sources_are_kept_until_the_budget_is_spent(sources, tokens, room):
    budget = ContextBudget(tokens, room)
    kept = first_that_fit(sources, budget)
    assert kept == sources[: len(kept)]
    assert len(kept) == 1 or budget.fits(present_sources(kept))
    assert kept == sources or not budget.fits(present_sources(sources[: len(kept) + 1]))


@given(st.lists(st.floats(0.5, 1), min_size=7, max_size=60))
def test_the_first_six_hits_get_their_surroundings_however_many_others_score_as_well(scores):
    excerpts = [
        Excerpt(hit=Hit(passage_id=f"hit {rank}", score=score), surroundings=[Hit(passage_id=f"rest {rank}")])
        for rank, score in enumerate(sorted(scores, reverse=True))
    ]
    chosen = [passage.passage_id for passage in relevant_passages(excerpts)]
    assert chosen[:13] == [*(f"{kind} {rank}" for kind in ("hit", "rest") for rank in range(6)), "hit 6"]


def test_the_rows_of_one_long_table_come_after_other_hits():
    table = "| name | city |\n| - | - |\n| Ada | Hamburg |"
    rows = [
        Hit(passage_id=f"rows {number}", document_id="staff", text=table, score=1) for number in range(40)
    ]
    policy = Hit(passage_id="policy", document_id="pay", text="Pay in Hamburg is higher.", score=0.4)
    chosen = relevant_passages([Excerpt(hit=hit) for hit in [*rows, policy]])
    assert chosen == [*rows[:4], policy, *rows[4:]]
