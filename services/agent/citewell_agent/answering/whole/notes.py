"""The sub-task that reads one portion of a long document, and gives notes that cite its passages.

A report may have more passages than citations have numbers. So the model cites by numbers that hold for one
prompt, the run numbers only the passages that were cited, and the sub-task's last step puts those numbers in.
"""

from collections.abc import Mapping, Sequence

from citewell.errors import FailedPrecondition
from citewell.v1.sources_pb2 import Source
from citewell_agent.answering.concluding import AnswerStopped
from citewell_agent.answering.findings import by_hash_only
from citewell_agent.answering.guards import COMPACT_AT, Limit
from citewell_agent.answering.prompt import HOW_TO_CITE, instructions, joined
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import tokens_in
from citewell_agent.answering.tool_loop import reached_limit
from citewell_agent.citing.snapshots import Snapshots, as_sources
from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.presentation import present_sources
from citewell_agent.context.selection import first_that_fit
from citewell_agent.whole.reader import DocumentReader
from citewell_common.internal.v1.steps_pb2 import Answer, Memo, StepResult
from citewell_common.markers import Marker, find_markers, replace_markers
from citewell_common.models.chat import Prompt, from_user

NOTES_SHARE = 0.3  # of the window, for all the notes in the prompt that gives the answer
WORDS_A_TOKEN = 0.4  # by the count that errs on the high side

_HOW_TO_NOTE = f"""\
The documents are too long to read at once, so you get one portion. Don't answer the request yet: take \
notes, from which the answer will be written. Keep the main points, with exact names, dates and figures. \
{HOW_TO_CITE}"""
_REMINDER = "Write your notes in at most {} words. End each with its source's number in square brackets."


async def take_notes(step: Step, reader: DocumentReader, snapshots: Snapshots) -> StepResult:
    """Read on, or give the notes. It takes several calls only if the window has turned out smaller."""
    memos = [each.result.memo for each in step.rounds]
    unread = step.task.portion.positions[sum(memo.covered for memo in memos) :]
    if not unread:
        return _finished(memos, next((Limit(memo.limit) for memo in memos if memo.limit), None))
    if not (limit := reached_limit(step)):
        return await _read_on(step, reader, snapshots, unread)
    if not memos:
        raise AnswerStopped(str(limit))
    return _finished(memos, limit)


async def room_for_passages(step: Step) -> int:
    fixed_tokens = tokens_in(instructions(step.task, _HOW_TO_NOTE, _REMINDER, step.task.question))
    return int(COMPACT_AT * await step.window()) - fixed_tokens


async def _read_on(step: Step, reader: DocumentReader, snapshots: Snapshots, unread: list[int]) -> StepResult:
    portion = step.task.portion
    read = await reader.read(portion.collection, portion.path, unread)
    if read.revision != portion.revision:
        raise FailedPrecondition("the document was replaced while it was being read")
    if not read.passages:  # they have all been hidden since
        return StepResult(memo=Memo(covered=len(unread)))
    budget = ContextBudget(tokens=None, room=await room_for_passages(step))
    sources = first_that_fit(as_sources(read.passages), budget)
    for number, source in enumerate(sources, 1):
        source.number = number
    covered = unread.index(sources[-1].position) + 1
    share = covered / len(portion.positions)

    request = [
        present_sources(sources),
        f"Request: {step.task.question}",
        _REMINDER.format(max(1, round(share * portion.note_tokens * WORDS_A_TOKEN))),
    ]
    reply = await step.ask(Prompt(instructions(step.task, _HOW_TO_NOTE), [from_user(request)]))
    cited = _cited_in(reply.text, sources, max(1, int(share * portion.max_citations)))
    await snapshots.keep(step.caller, cited)

    result = step.result(reply)
    result.text = ""  # its numbers aren't the run's
    result.memo.covered = covered
    result.memo.summary = renumbered(reply.text, {each.number: place for place, each in enumerate(cited, 1)})
    for source in cited:
        source.number = 0  # so that the workflow service numbers it
        result.memo.sources.append(source)
    if reply.stopped_at or reply.cut_short:
        result.memo.limit = step.limit_that_stopped(reply).name
    return result


def _cited_in(notes: str, sources: Sequence[Source], most: int) -> list[Source]:
    """Return the sources that the notes cite. If they are too many, the first of each marker go first."""
    by_number = {source.number: source for source in sources}
    by_marker: dict[int, list[int]] = {}
    for number, position in find_markers(notes):
        if number in by_number:
            by_marker.setdefault(position, []).append(number)
    ranked = sorted((rank, number) for numbers in by_marker.values() for rank, number in enumerate(numbers))
    kept = list(dict.fromkeys(number for _, number in ranked))[:most]
    return [by_number[number] for number in sorted(kept)]


def _finished(memos: Sequence[Memo], limit: Limit | None) -> StepResult:
    notes = (
        renumbered(memo.summary, {place: source.number for place, source in enumerate(memo.sources, 1)})
        for memo in memos
    )
    sources = by_hash_only(source for memo in memos for source in memo.sources)
    return StepResult(text=joined(notes), answer=Answer(sources=sources, limit=limit.name if limit else ""))


def renumbered(text: str, numbers: Mapping[int, int]) -> str:
    """Return the text with other numbers in its markers. A number that has no other is dropped."""

    def rewrite(marker: Marker) -> str:
        kept = dict.fromkeys(numbers[old] for old in marker.numbers if old in numbers)
        return "".join(f" [{number}]" for number in kept)

    return replace_markers(text, rewrite)
