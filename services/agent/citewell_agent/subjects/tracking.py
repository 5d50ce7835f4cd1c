"""Follows a conversation's subject from question to question, by what each one finds in the documents."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from citewell_agent.subjects.wording import Form

# Each is a share of what the best passage has.
_ON_SUBJECT = 0.5
_COVERS_QUESTION = 0.6

_PARTICLE_LETTERS = 2


@dataclass(frozen=True)
class Passage:
    terms: frozenset[str]
    score: float  # as a share of the best hit's


@dataclass(frozen=True)
class Question:
    """A message of the user's, with what a search for it alone has found."""

    text: str
    terms: frozenset[str]
    form: Form = Form.PLAIN
    passages: Sequence[Passage] = ()
    matches_documents: bool = False

    @property
    def could_be_subject(self) -> bool:
        is_whole = self.form is Form.PLAIN or (self.form is Form.CONTINUING and len(self.terms) > 1)
        return is_whole and self.matches_documents

    @property
    def is_full(self) -> bool:
        return self.matches_documents and self.form is Form.PLAIN and len(self.terms) > 1


@dataclass(frozen=True)
class Interpretation:
    """How a question is to be understood."""

    subject: Sequence[str] = ()  # the earlier questions that it may build on, oldest first
    follows_up: bool = False  # if not, it more likely starts a subject of its own
    is_certain: bool = False  # a passage speaks of both, or the question means nothing alone


def interpret_last(questions: Sequence[Question]) -> Interpretation:
    """Return the interpretation of the last question, given those before it."""
    tracker = _Tracker()
    return [tracker.interpret(question) for question in questions][-1]


def changes_subject(questions: Sequence[Question]) -> bool:
    """Say whether one full question's subject gives way to another's, so that earlier ones don't matter."""
    tracker = _Tracker()
    starts = [question for question in questions if not tracker.interpret(question).follows_up]
    return sum(1 for question in starts if question.is_full) > 1


@dataclass
class _Tracker:
    subject: Question | None = None
    narrowed: Question | None = None  # the latest full question within the subject
    aside: Question | None = None  # it found nothing, so it may be chatter or a new subject
    previous: Question | None = None  # the latest that had any terms
    subjects_of_follow_ups: dict[str, Question] = field(default_factory=dict)

    def interpret(self, question: Question) -> Interpretation:
        if not question.terms:  # such as "Thanks" or "Why?"
            subject = _texts(question, self.subject, self.narrowed, self.previous)
            return Interpretation(subject, follows_up=bool(subject), is_certain=True)
        interpretation = self._place(question)
        self.previous = question
        return interpretation

    def _place(self, question: Question) -> Interpretation:
        if subject := self._subject_continued_by(question):
            if subject is not self.subject:
                self._change_to(subject)
            texts = _texts(question, subject, self.narrowed)
            self.aside = None
            self.subjects_of_follow_ups[question.text] = subject
            if question.is_full:
                self.narrowed = question
            return Interpretation(texts, follows_up=bool(texts), is_certain=True)

        texts = _texts(question, self.subject, self.narrowed, self.aside)
        if question.could_be_subject or not self.subject:
            self._change_to(question)
            return Interpretation(texts)
        if question.form is Form.FRAGMENT:
            return Interpretation(texts, follows_up=bool(texts), is_certain=True)
        self.aside = question
        return Interpretation(texts, follows_up=bool(texts) and question.form is not Form.PLAIN)

    def _subject_continued_by(self, question: Question) -> Question | None:
        for subject in (self.subject, self.narrowed):
            if subject and _share_a_passage(subject, question):
                return self.subject
        if self.aside and self.aside.form is Form.PLAIN and _share_a_passage(self.aside, question):
            return self.aside
        return self.subjects_of_follow_ups.get(question.text)  # an earlier turn is being tried again

    def _change_to(self, subject: Question) -> None:
        self.subject = subject
        self.narrowed = None
        self.aside = None


def _texts(question: Question, *earlier: Question | None) -> list[str]:
    return list(dict.fromkeys(each.text for each in earlier if each and each.text != question.text))


def _share_a_passage(subject: Question, question: Question) -> bool:
    """Say whether a passage about the subject is also the question's best, or has its telling words."""
    passages = {passage.terms for passage in (*subject.passages, *question.passages)}
    on_subject = _passages_about(subject, passages)
    if question.matches_documents and any(best.terms in on_subject for best in question.passages[:1]):
        return True
    weights = _weights(question.terms, passages)
    if question.could_be_subject:  # it has found passages of its own, perhaps by meaning alone
        unknown = [term for term in question.terms - weights.keys() if not _is_particle(term)]
        needed = sum(weights.values()) + _weight(len(passages), 2) * len(unknown)
    else:
        needed = max((_coverage(weights, terms) for terms in passages), default=0)
    return bool(weights) and any(
        _coverage(weights, terms) >= _COVERS_QUESTION * needed for terms in on_subject
    )


def _is_particle(term: str) -> bool:
    """Say whether it is too short to name anything, as another language's "and" or "with" is."""
    return len(term) <= _PARTICLE_LETTERS and term.isascii() and term.isalpha()


def _passages_about(subject: Question, passages: set[frozenset[str]]) -> list[frozenset[str]]:
    weights = _weights(subject.terms, passages)
    best = max((_coverage(weights, terms) for terms in passages), default=0)

    def relevance(passage: Passage) -> float:
        return min(passage.score, _coverage(weights, passage.terms) / best) if best else passage.score

    if not (best or subject.matches_documents):
        return []
    return [passage.terms for passage in subject.passages if relevance(passage) >= _ON_SUBJECT]


def _weights(terms: frozenset[str], passages: set[frozenset[str]]) -> dict[str, float]:
    """Return a weight for each term that some passage has. The rarer weigh more."""
    counts = {term: sum(term in passage for passage in passages) for term in sorted(terms)}
    return {term: _weight(len(passages), count) for term, count in counts.items() if count}


def _weight(passages: int, with_term: int) -> float:
    return math.log(1 + passages / with_term) ** 2


def _coverage(weights: dict[str, float], terms: frozenset[str]) -> float:
    return sum(weight for term, weight in weights.items() if term in terms)
