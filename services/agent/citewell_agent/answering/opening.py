"""How each of a run's requests begins: the chat so far, and the question with its files."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart

from citewell.v1.runs_pb2 import SPEAKER_ASSISTANT, SPEAKER_USER, ChatMessage
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.attached import AttachedFile, sources_in
from citewell_agent.answering.guards import WRAP_UP_AT
from citewell_agent.answering.history import earlier_messages
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import tokens_in
from citewell_common.markers import without_markers
from citewell_common.models.chat import from_user

_HISTORY_SHARE = 0.2  # of the window, where tools' results need room too
_PICTURE_TOKENS = 1500

Part = str | bytes


def said_by_model(text: str) -> ModelResponse:
    return ModelResponse([TextPart(text)])


@dataclass(frozen=True)
class Opening:
    earlier: list[ModelMessage]
    attached: list[Part]
    tokens: int
    attachment_texts: list[str]
    sources: list[Source]  # the passages of the files

    def then(self, *paragraphs: str) -> list[ModelMessage]:
        """With the user's present message."""
        return [*self.earlier, from_user([*self.attached, *filter(None, paragraphs)])]


async def opening_of(step: Step, *, rest_of_only_prompt: int | None = None) -> Opening:
    """Return the opening. A mode with a single prompt gives the tokens of that prompt's other parts."""
    is_only_prompt = rest_of_only_prompt is not None
    task = step.task
    history = earlier_messages(step)
    if is_only_prompt or not step.rounds:  # the person is told only once what a new file lacks
        for file in step.files:
            if file.id in task.attachments:
                _notify_of_gaps(step, file)
    files = {file.id: _parts_of(file) for file in step.files}
    tokens = sum(
        tokens_in(part) if isinstance(part, str) else _PICTURE_TOKENS
        for parts in files.values()
        for part in parts
    )
    if rest_of_only_prompt is None:
        history = _latest(history, int(await step.window() * _HISTORY_SHARE))
    elif window := await step.known_window():
        history = _latest(history, int(window * WRAP_UP_AT) - rest_of_only_prompt - tokens)
    texts = [part for parts in files.values() for part in parts if isinstance(part, str)]
    attached = [part for each in task.attachments for part in files.pop(each, ())]
    has_sources = bool(task.agent.collections or step.files)
    earlier: list[ModelMessage] = []
    for said in history:
        tokens += tokens_in(said.text)
        if said.speaker == SPEAKER_ASSISTANT:  # the numbers in earlier answers stood for other sources
            earlier.append(said_by_model(without_markers(said.text) if has_sources else said.text))
        else:
            its_files = [part for each in said.attachments for part in files.pop(each, ())]
            earlier.append(from_user([*its_files, *filter(None, [said.text])] or ["(a file)"]))
    of_turns_left_out = [part for parts in files.values() for part in parts]
    return Opening(earlier, [*of_turns_left_out, *attached], tokens, texts, sources_in(step.files))


def _latest(history: Sequence[ChatMessage], room: int) -> list[ChatMessage]:
    """Those that fit, from a message of the user's on, and always the last exchange."""
    first = len(history)
    for index in reversed(range(len(history))):
        room -= tokens_in(history[index].text)
        if room < 0 and first < len(history):
            break
        if history[index].speaker == SPEAKER_USER:
            first = index
    return list(history[first:])


def _parts_of(file: AttachedFile) -> list[Part]:
    picture = file.content.picture
    return [file.for_prompt(), picture] if picture else [file.for_prompt()]


def _notify_of_gaps(step: Step, file: AttachedFile) -> None:
    if file.content.warnings:
        step.outbox.notify("attachment_incomplete", f"{file.name}: {'; '.join(file.content.warnings)}")
    if file.room < file.tokens:
        extent = f"The model gets the first {file.room / file.tokens:.0%} of {file.name}."
        step.outbox.notify("attachment_cut", f"{extent} Add it to a collection to have all of it searched.")
