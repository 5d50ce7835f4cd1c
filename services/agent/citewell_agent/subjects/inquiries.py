"""A question in its setting: the subject that it follows up on, and the languages of the documents."""

from collections.abc import Sequence
from dataclasses import dataclass

from citewell.v1.search_pb2 import SearchRequest
from citewell_agent.citing.finding import as_query
from citewell_agent.subjects.matching import Corpus, Matcher, share_in_one_passage
from citewell_agent.subjects.tracking import Interpretation, Question, changes_subject, interpret_last
from citewell_agent.subjects.wording import without_replaced
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.languages_pb2 import CompareLanguagesRequest, Languages
from citewell_common.rpc.stubs import LanguageStub

MAX_EARLIER_QUESTIONS = 1000
_MAX_DIFFERENT_QUESTIONS = 200  # each may cost a search
_RECENT_QUESTIONS = 20
_SHARE_OF_NATIVE_TERMS = 0.4
_FEWEST_SHARED_TERMS = 2  # one may be a place or a product in a foreign question


@dataclass(frozen=True)
class Inquiry:
    corpus: Corpus
    question: str
    interpretation: Interpretation
    has_history: bool = False
    needs_translation: bool = False
    subject_is_reworded: bool = False  # only its meaning matches the documents
    finds_little: bool = False  # neither it nor its subject matches the documents

    @property
    def subject(self) -> str:
        """Return what this question takes over from the earlier ones, if it follows up on them."""
        if not self.interpretation.follows_up:
            return ""
        return without_replaced(" ".join(self.interpretation.subject), self.question)

    def search(self, rewrites: Sequence[str] = ()) -> SearchRequest:
        """Return a search for the likeliest interpretation, with the others as phrasings."""
        with_subject = as_query(" ".join([*self.interpretation.subject, self.question]))
        if not self.interpretation.follows_up:
            own = [self.question, with_subject]
        elif self.interpretation.is_certain and self.subject_is_reworded:
            # Every keyword match would be the follow-up's, so the subject leads.
            own = [as_query(self.subject), with_subject]
        else:
            # A follow-up's rarer words would drown out its subject, unless that is searched by itself too.
            alone = as_query(self.subject) if self.interpretation.is_certain else self.question
            own = [as_query(f"{self.subject} {self.question}"), with_subject, alone]
        # In another language, the user's own words find little but chance matches.
        rewrites_lead = rewrites and (self.needs_translation or self.finds_little)
        queries = [*rewrites, own[0]] if rewrites_lead else [*own, *rewrites]
        query, *phrasings = dict.fromkeys(queries)
        search = SearchRequest()
        search.CopyFrom(self.corpus.search)
        search.query = query
        search.phrasings.extend(phrasings)
        return search


@dataclass(frozen=True)
class Inquiries:
    languages: LanguageStub
    matcher: Matcher

    async def analyze(self, caller: Caller, search: SearchRequest, earlier: Sequence[str]) -> Inquiry:
        """Analyze the query of a search, given the user's earlier messages, oldest first."""
        question = search.query
        corpus = await self._corpus(caller, search)
        earlier = _latest([text for text in map(as_query, earlier[-MAX_EARLIER_QUESTIONS:]) if text])
        if not earlier and not corpus.languages.foreign_to_question:
            return Inquiry(corpus, question, Interpretation())
        questions = await self._trace(corpus, earlier, question)
        interpretation = interpret_last(questions)
        subject = [each for each in questions if each.text in interpretation.subject]
        return Inquiry(
            corpus,
            question,
            interpretation,
            has_history=any(text != question for text in earlier),
            subject_is_reworded=not any(share_in_one_passage(each.terms, each.passages) for each in subject),
            finds_little=not any(each.matches_documents for each in [*subject, questions[-1]]),
            needs_translation=_needs_translation(questions[-1], corpus.languages),
        )

    async def _trace(self, corpus: Corpus, earlier: Sequence[str], question: str) -> list[Question]:
        """Search for the recent messages, and for the older ones only if the subject may be among them."""
        older = earlier[:-_RECENT_QUESTIONS]
        recent = await self.matcher.match(corpus, [*earlier[len(older) :], question], fresh=question)
        is_tried_again = question in older
        if not older or (changes_subject(recent) and not is_tried_again):
            return recent
        return [*await self.matcher.match(corpus, older), *recent]

    async def _corpus(self, caller: Caller, search: SearchRequest) -> Corpus:
        request = CompareLanguagesRequest(
            collections=search.collections, filters=search.filters, question=search.query
        )
        languages = await self.languages.CompareLanguages(request, metadata=caller.credentials)
        without_query = SearchRequest()
        without_query.CopyFrom(search)
        without_query.ClearField("query")
        return Corpus(caller, without_query, languages)


def _latest(messages: Sequence[str]) -> Sequence[str]:
    different: set[str] = set()
    for index in reversed(range(len(messages))):
        different.add(messages[index])
        if len(different) > _MAX_DIFFERENT_QUESTIONS:
            return messages[index + 1 :]
    return messages


def _needs_translation(question: Question, languages: Languages) -> bool:
    if not (question.terms and languages.foreign_to_question):
        return False
    if len(languages.foreign_to_question) < len(languages.of_documents):
        return not question.matches_documents  # it may be in one of them, and its answer in another
    # Names and borrowed words look foreign, but a passage has them, or the words around them.
    enough = max(min(_FEWEST_SHARED_TERMS / len(question.terms), 1), _SHARE_OF_NATIVE_TERMS)
    return share_in_one_passage(question.terms, question.passages) < enough
