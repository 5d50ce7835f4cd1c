"""How each of a run's requests begins: the chat so far, and the question with its files."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart

from citewell.errors import NotFound
from citewell.v1.runs_pb2 import SPEAKER_ASSISTANT, SPEAKER_USER, ChatMessage
from citewell_agent.answering.guards import WRAP_UP_AT
from citewell_agent.answering.history import earlier_messages
from citewell_agent.answering.prompt import quoted
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import cut_to, tokens_in
from citewell_agent.answering.tokens import shares as shares_of
from citewell_agent.attachments import Attachments, warning_lines
from citewell_common.internal.v1.retrieval_pb2 import ExtractResponse
from citewell_common.markers import without_markers
from citewell_common.models.chat import from_user

_ATTACHMENTS_SHARE = 0.35  # of the window
_HISTORY_SHARE = 0.2  # where tools' results need room too
_MAX_ATTACHMENTS = 20  # the latest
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

    def then(self, *paragraphs: str) -> list[ModelMessage]:
        """With the user's present message."""
        return [*self.earlier, from_user([*self.attached, *filter(None, paragraphs)])]


async def opening_of(
    step: Step, attachments: Attachments, *, rest_of_only_prompt: int | None = None
) -> Opening:
    """Return the opening. A mode with a single prompt gives the tokens of that prompt's other parts."""
    is_only_prompt = rest_of_only_prompt is not None
    task = step.task
    history = earlier_messages(step)
    ids = [*(each for said in history for each in said.attachments), *task.attachments]
    latest = list(dict.fromkeys(reversed(ids)))[:_MAX_ATTACHMENTS]
    # The person is told only once what a new file lacks.
    new = task.attachments if is_only_prompt or not step.rounds else ()
    files = await _files(step, attachments, latest, new) if ids else {}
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
    earlier: list[ModelMessage] = []
    for said in history:
        tokens += tokens_in(said.text)
        if said.speaker == SPEAKER_ASSISTANT:  # the numbers in earlier answers stood for other sources
            earlier.append(said_by_model(without_markers(said.text) if task.agent.collections else said.text))
        else:
            its_files = [part for each in said.attachments for part in files.pop(each, ())]
            earlier.append(from_user([*its_files, *filter(None, [said.text])] or ["(a file)"]))
    of_turns_left_out = [part for parts in files.values() for part in parts]
    return Opening(earlier, [*of_turns_left_out, *attached], tokens, texts)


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


async def _files(
    step: Step, attachments: Attachments, ids: list[str], new: Sequence[str]
) -> dict[str, list[Part]]:
    read: dict[str, tuple[str, ExtractResponse]] = {}
    for each in ids:
        try:
            attachment = await attachments.find(step.caller, each)
            read[each] = attachment.name, await attachments.content(attachment)
        except (NotFound, FileNotFoundError):
            read[each] = "A file", ExtractResponse(text="It has been deleted.")
    sizes = [tokens_in(warning_lines(content) + content.text) for _, content in read.values()]
    shares = shares_of(sizes, int(await step.window() * _ATTACHMENTS_SHARE))
    files: dict[str, list[Part]] = {}
    for (each, (name, content)), size, share in zip(read.items(), sizes, shares, strict=True):
        files[each] = [
            quoted("attachment", f"{name}\n{cut_to(warning_lines(content) + content.text, share)}"),
            *filter(None, [content.picture]),
        ]
        is_new = each in new
        if is_new and content.warnings:
            step.outbox.notify("attachment_incomplete", f"{name}: {'; '.join(content.warnings)}")
        if is_new and share < size:
            advice = "Add it to a collection to have all of it searched."
            step.outbox.notify(
                "attachment_cut", f"The model gets the first {share / size:.0%} of {name}. {advice}"
            )
    return files
