"""Has the model write a question as queries that stand alone, in the documents' languages."""

import logging
from collections.abc import Sequence

from babel import Locale

from citewell.codec import enum_name
from citewell.v1.runs_pb2 import Speaker
from citewell_agent.answering.history import earlier_messages
from citewell_agent.answering.outages import HelperOutage
from citewell_agent.answering.prompt import joined
from citewell_agent.answering.step import Step
from citewell_agent.citing.finding import as_query
from citewell_agent.subjects.inquiries import Inquiry
from citewell_common.internal.v1.steps_pb2 import HELPER_REWRITER
from citewell_common.markers import without_markers
from citewell_common.models.chat import Prompt, from_user
from citewell_common.models.failures import ModelFailure
from citewell_common.models.lists import items_in

PHRASINGS = 3  # for an agent with `rephrase`
_MAX_LINES = 5  # leaves room for a greeting before the queries
_RECENT_MESSAGES = 6

_REWRITE = """\
Write {count} that would find documents to answer the user's last message. Don't answer it. \
A query must make sense without the conversation, and use words that the documents might. \
If the message starts a new subject, leave the old one out."""
_FORMAT = "Write one query a line, and nothing else."

log = logging.getLogger(__name__)


async def ask_for_queries(step: Step, inquiry: Inquiry) -> list[str]:
    """Return the lines of the model's reply that may be queries, or none if the step must do without."""
    try:
        reply = await step.ask_aside(
            Prompt(_instructions(step, inquiry), [from_user([_chat(step, inquiry)])])
        )
    except ModelFailure as error:
        if error.is_outage and step.waits_for(HELPER_REWRITER):
            raise HelperOutage(HELPER_REWRITER, error.as_transient_failure(), error.fallback) from error
        log.warning("searching without the model's queries: %s", error)
        return []
    if reply.stopped_at:
        limit = step.limit_that_stopped(reply)
        step.outbox.notify("limit_reached", f"The question is searched for as it is, because {limit}.")
        return []
    # A line that cites a source is an answer, and an invented one.
    return [line for line in items_in(reply.text, _MAX_LINES) if without_markers(line) == line]


def language_names(codes: Sequence[str]) -> str:
    names = Locale("en").languages
    return " and ".join(names.get(code, code) for code in codes)


def _instructions(step: Step, inquiry: Inquiry) -> str:
    languages = inquiry.corpus.languages.of_documents
    count = f"up to {PHRASINGS} search queries" if step.task.agent.rephrase else "one search query"
    if len(languages) > 1:
        in_language = f"The documents are in {language_names(languages)}. Write a query in each."
    elif languages:
        in_language = f"Write in {language_names(languages)}, the language of the documents."
    else:
        in_language = ""
    return joined([_REWRITE.format(count=count), in_language, _FORMAT])


def _chat(step: Step, inquiry: Inquiry) -> str:
    recent = [(said.speaker, as_query(said.text)) for said in earlier_messages(step)[-_RECENT_MESSAGES:]]
    in_view = {text for _, text in recent}
    lines = [f"user, earlier: {text}" for text in inquiry.interpretation.subject if text not in in_view]
    lines += [f"{enum_name(Speaker, speaker)}: {text}" for speaker, text in recent]
    return "\n".join([*lines, f"user: {inquiry.question}"])
