"""What to search for, given a question and the conversation before it."""

import logging

from citewell.codec import enum_name
from citewell.v1.runs_pb2 import SPEAKER_SYSTEM, SPEAKER_USER, Speaker
from citewell_agent.answering.step import Step
from citewell_agent.citing.finding import as_query
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.models.chat import Prompt, from_user
from citewell_common.models.failures import ModelFailure
from citewell_common.models.lists import items_in

_PHRASINGS = 3
_RECENT_MESSAGES = 6

_REPHRASE = (
    f"Write up to {_PHRASINGS} search queries that would find documents to answer the user's last message. "
    "Each must make sense without the conversation, and use words that the documents might. "
    "Write one a line, in the user's language, and nothing else."
)

log = logging.getLogger(__name__)


async def phrasings_for(step: Step) -> list[str]:
    written = await _written(step) if step.task.agent.rephrase and (await step.model).provider else []
    return written or _with_previous_question(step.task)


def _with_previous_question(task: Task) -> list[str]:
    """A follow-up such as "and for part-timers?" leaves its subject in the question before it."""
    asked = [
        said.text for said in task.history.messages if said.speaker == SPEAKER_USER and said.text.strip()
    ]
    return [as_query(f"{previous} {task.question}") for previous in asked[-1:]]


async def _written(step: Step) -> list[str]:
    task = step.task
    recent = [said for said in task.history.messages if said.speaker != SPEAKER_SYSTEM][-_RECENT_MESSAGES:]
    lines = [f"{enum_name(Speaker, said.speaker)}: {as_query(said.text)}" for said in recent]
    chat = "\n".join([*lines, f"user: {as_query(task.question)}"])
    try:
        reply = await step.ask_aside(Prompt(_REPHRASE, [from_user([chat])]))
    except ModelFailure as error:  # if the trouble lasts, the answer's own call reports it
        log.warning("searching without phrasings: %s", error)
        return []
    if reply.stopped_at:
        limit = step.limit_that_stopped(reply)
        step.outbox.notify("limit_reached", f"The question is searched for as it is, because {limit}.")
        return []
    return items_in(reply.text, _PHRASINGS)
