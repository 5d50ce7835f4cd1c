"""What to search for, given a question and the conversation before it."""

from dataclasses import dataclass

from citewell.v1.runs_pb2 import SPEAKER_USER
from citewell.v1.search_pb2 import SearchRequest
from citewell_agent.answering.history import admitted, earlier_messages
from citewell_agent.answering.rewriting import PHRASINGS, ask_for_queries, language_names
from citewell_agent.answering.step import Step
from citewell_agent.citing.finding import as_query
from citewell_agent.conversations.store import Conversations
from citewell_agent.subjects.inquiries import MAX_EARLIER_QUESTIONS, Inquiries, Inquiry

_NOT_TRANSLATED = (
    "The documents are in {languages}, and {cause}, so the search may have missed the answer. "
    "Try asking in the documents' language."
)
_MESSAGES_IN_MIND = 4  # a model needs no reminder of a subject that is this recent


@dataclass(frozen=True)
class Queries:
    inquiries: Inquiries
    conversations: Conversations

    async def analyze(self, step: Step) -> Inquiry | None:
        """Return the step's question in its setting, if the agent has documents. It calls no model."""
        task = step.task
        if not task.agent.collections:
            return None
        search = SearchRequest(
            collections=task.agent.collections,
            query=as_query(task.question),
            filters=task.filters,
            limit=task.agent.passages or None,
        )
        return await self.inquiries.analyze(step.caller, search, await self._earlier_questions(step))

    async def search_for(self, step: Step, inquiry: Inquiry) -> SearchRequest:
        """Return the search, with the model's queries if the question may not do as it is."""
        if not (inquiry.has_history or inquiry.needs_translation or step.task.agent.rephrase):
            return inquiry.search()
        has_model = bool((await step.model).provider)
        rewrites = await self._rewrites(step, inquiry) if has_model else []
        if inquiry.needs_translation and has_model and not rewrites:
            message = _not_translated(inquiry, "the model gave no translation that matches them")
            step.outbox.notify("not_translated", message)
        return inquiry.search(rewrites)

    async def _earlier_questions(self, step: Step) -> list[str]:
        task = step.task
        questions = [said.text for said in task.history.messages if said.speaker == SPEAKER_USER]
        if questions and task.conversation_id:  # the history has only its latest turns
            stored = await self.conversations.questions_before(step.caller, task, MAX_EARLIER_QUESTIONS)
            questions = stored or questions
        return list(admitted(step, questions[-MAX_EARLIER_QUESTIONS:]))  # a search may go to a model too

    async def _rewrites(self, step: Step, inquiry: Inquiry) -> list[str]:
        """Return those of the model's queries that match the documents, which chatter doesn't."""
        lines = await ask_for_queries(step, inquiry)
        new = [line for line in lines if line.casefold() != inquiry.question.casefold()]
        if not new:
            return []
        candidates = await self.inquiries.matcher.match(inquiry.corpus, new)
        most = PHRASINGS if step.task.agent.rephrase else len(inquiry.corpus.languages.of_documents)
        return [each.text for each in candidates if each.terms and each.matches_documents][: most or 1]


def subject_reminder(step: Step, inquiry: Inquiry | None) -> str:
    """Return a line for the model, if the subject was named so long ago that it may be out of view."""
    if not (inquiry and inquiry.subject):
        return ""
    recent = {as_query(said.text) for said in earlier_messages(step)[-_MESSAGES_IN_MIND:]}
    if recent.issuperset(inquiry.interpretation.subject):
        return ""
    return f"The question seems to follow up on this earlier one: {' '.join(inquiry.interpretation.subject)}"


def language_advice(inquiry: Inquiry | None) -> str:
    """Return a line for a model that writes its own searches."""
    if not (inquiry and inquiry.corpus.languages.of_documents):
        return ""
    languages = language_names(inquiry.corpus.languages.of_documents)
    return f"The documents are in {languages}. Search them in {languages}, whatever the user's language."


def untranslated_warning(inquiry: Inquiry | None) -> str:
    """Return a line for an answer that is made without a model."""
    if not (inquiry and inquiry.needs_translation):
        return ""
    return _not_translated(inquiry, "there is no model to translate the question")


def _not_translated(inquiry: Inquiry, cause: str) -> str:
    languages = language_names(inquiry.corpus.languages.foreign_to_question)
    return _NOT_TRANSLATED.format(languages=languages, cause=cause)
