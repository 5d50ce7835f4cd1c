import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.extractive import quoted_answer
from citewell_agent.citing.quotes import citations_in, sentences
from citewell_common.markers import find_markers, without_markers

POLICY = "## Leave\n\nDr. No approves leave, e.g. for study. Vacation is 28 days. Sick leave needs a note."
prose = st.lists(st.sampled_from(["word", "Word", ". ", "\n", "# ", "[1]", "`", "年假", "。", " "])).map(
    "".join
)


@pytest.mark.parametrize(
    ("answer", "numbers"),
    [
        ("One [1], two [2][3] and more [4, 5].", [1, 2, 3, 4, 5]),
        ("```python\nitems[1]\n```\nReal [2].", [2]),
        ("~~~\n```\nitems[1]\n~~~\nReal [2].", [2]),
        ("Use `items[1]` or ``a`[3]`` [2].", [2]),
        ("A range [1-3], another [5–6, 8].", [1, 2, 3, 5, 6, 8]),
        ("A lone ` tick [1].", [1]),
        ("Unfinished [2]\n```\nitems[1]", [2]),
        ("In [2030] or [x].", []),
    ],
)
def test_markers_are_found_outside_code(answer, numbers):
    assert [number for number, _ in find_markers(answer)] == numbers


def test_removing_markers_leaves_code_alone():
    assert without_markers("Use `items[1]` [1].") == "Use `items[1]`."


def test_sentences_survive_abbreviations_and_leave_out_headings():
    assert [POLICY[start:end] for start, end in sentences(POLICY)] == [
        "Dr. No approves leave, e.g. for study.",
        "Vacation is 28 days.",
        "Sick leave needs a note.",
    ]


def test_a_citation_quotes_what_bears_on_its_claim():
    sources = [Source(number=1, text=POLICY), Source(number=2, text=POLICY)]
    citations = citations_in("Bring a note when sick. [2] You get 28 days [1]. Also [9].", "Rules?", sources)
    assert [(each.number, each.quote) for each in citations] == [
        (1, "Vacation is 28 days."),
        (2, "Sick leave needs a note."),
    ]


@given(prose, prose.filter(str.strip))
def test_a_quote_is_always_the_sources_own_words(answer, text):
    for citation in citations_in(answer, "word", [Source(number=1, text=text)]):
        assert citation.quote.strip()
        assert citation.quote == text[citation.quote_start : citation.quote_end]


def test_a_quoted_answer_cites_only_what_it_quotes():
    sources = [
        Source(number=1, text="Hotels cost little."),
        Source(number=2, text="Vacation is 28 days [1]."),
    ]
    answer, citations = quoted_answer("How long is vacation?", sources)
    assert [number for number, _ in find_markers(answer)] == [each.number for each in citations] == [2]


def test_a_quote_that_shares_no_word_with_the_question_is_called_a_weak_match():
    answer, _ = quoted_answer("How fast is a swallow?", [Source(number=1, text="Take the train.")])
    assert answer.startswith("No sentence has the words of the question.")
