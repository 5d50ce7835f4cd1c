"""The subject of a conversation, for any run of messages."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from citewell_agent.subjects.tracking import Passage, Question, interpret_last
from citewell_agent.subjects.wording import form_of, topic_terms

PASSAGES = [
    "vacation days for interns and contractors",
    "canteen prices for interns, contractors and guests",
    "wifi password for guests",
]
SUBJECTS = ["How many vacation days?", "wifi password?"]
SAME_SUBJECT = ["thanks", "Why?", "sounds reasonable", "and for pilots?", "und für Piloten?"]


def searched(text):
    terms = topic_terms(text, "en")
    found = [words for words in (topic_terms(each, "en") for each in PASSAGES) if words & terms]
    passages = [Passage(words, score=1) for words in found]
    return Question(text, terms, form_of(text), passages, matches_documents=bool(found))


@given(
    before=st.lists(st.sampled_from([*SUBJECTS, *SAME_SUBJECT])),
    subject=st.sampled_from(SUBJECTS),
    between=st.lists(st.sampled_from(SAME_SUBJECT), max_size=80),
)
def test_a_follow_up_belongs_to_the_latest_subject(before, subject, between):
    messages = [*before, subject, *between, "and for interns?"]
    interpretation = interpret_last(list(map(searched, messages)))
    assert interpretation.follows_up
    assert [text for text in interpretation.subject if text in SUBJECTS] == [subject]


def test_small_foreign_words_dont_start_a_subject_whichever_passage_ranks_first():
    follow_up = searched("a co z contractors?")
    for passages in (follow_up.passages, follow_up.passages[::-1]):
        questions = [searched(SUBJECTS[0]), replace(follow_up, passages=passages)]
        assert interpret_last(questions).follows_up
