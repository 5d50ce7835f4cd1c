"""The chat before a question, as a model may see it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from citewell.errors import FailedPrecondition
from citewell.v1.runs_pb2 import SPEAKER_ASSISTANT, SPEAKER_SYSTEM, SPEAKER_USER, ChatMessage
from citewell_agent.answering.step import Step

# Many chat templates refuse two messages of the user's in a row.
_NO_ANSWER = ChatMessage(speaker=SPEAKER_ASSISTANT, text="(No answer was given.)")


def earlier_messages(step: Step) -> list[ChatMessage]:
    """Return what the user and the assistant have said. A turn that was stopped has an empty answer."""
    spoken = [said for said in step.task.history.messages if said.speaker != SPEAKER_SYSTEM]
    messages: list[ChatMessage] = []
    for index, said in enumerate(spoken):
        is_last_of_turn = all(later.speaker == SPEAKER_USER for later in spoken[index + 1 : index + 2])
        if said.text or said.attachments:
            messages.append(said)
        elif is_last_of_turn and messages and messages[-1].speaker == SPEAKER_USER:
            # A question that a guard has blocked would block every later turn.
            question = messages.pop()
            if list(admitted(step, [question.text])):
                messages += [question, _NO_ANSWER]
    return messages


def admitted(step: Step, texts: Iterable[str]) -> Iterator[str]:
    """Yield each text as the agent's guards mask it, and leave out those that they block."""
    for text in texts:
        with suppress(FailedPrecondition):
            yield step.guards.admitted(text)
