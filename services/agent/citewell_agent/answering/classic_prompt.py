"""The classic mode's prompt, and how much room it has for sources."""

from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.guards import WRAP_UP_AT
from citewell_agent.answering.prompt import HOW_TO_CITE, instructions
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.presentation import present_sources
from citewell_common.internal.v1.steps_pb2 import Task

_FROM_SOURCES = f"""\
Answer from the numbered sources that come with the question, in the language of the question. \
{HOW_TO_CITE}"""
# A small model heeds only what it has read last.
_REMINDER = "End each statement with its source's number in square brackets, as in [1]."
_NO_SOURCES = "The search found no sources."
_SHARE_IN_A_CHAT = 0.5  # of the window, where earlier turns and files need room too


def classic_instructions(task: Task) -> str:
    return instructions(task, _FROM_SOURCES if _answers_from_sources(task) else "")


def classic_request(task: Task, sources: list[Source], *notes: str) -> list[str]:
    """Return the paragraphs of the user's message. The notes stand between the sources and the question."""
    if not _answers_from_sources(task):
        return [task.question]
    shown = present_sources(sources) or _NO_SOURCES
    return [shown, *notes, f"Question: {task.question}", _REMINDER if sources else ""]


async def budget_for(step: Step) -> ContextBudget:
    task = step.task
    if not (window := await step.known_window()):
        return ContextBudget()
    share = _SHARE_IN_A_CHAT if task.attachments or task.history.messages else WRAP_UP_AT
    fixed_tokens = tokens_in(instructions(task, _FROM_SOURCES, _REMINDER, task.question))
    return ContextBudget(room=int(share * window) - fixed_tokens)


def _answers_from_sources(task: Task) -> bool:
    return bool(task.agent.collections or task.sources)
