"""Cuts documents that don't fit one prompt into portions, each of which a sub-task reads."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import zip_longest

from citewell.v1.agents_pb2 import AGENT_MODE_CLASSIC
from citewell.v1.runs_pb2 import SPEAKER_SYSTEM, STEP_STATUS_QUEUED, History, Plan, PlanItem, RunEvent
from citewell_agent.answering.step import Step
from citewell_agent.answering.tokens import tokens_in, tokens_in_bytes
from citewell_agent.answering.whole.notes import NOTES_SHARE, room_for_passages
from citewell_agent.whole.outline import Passages, describe_pages
from citewell_agent.whole.reader import MAX_SOURCES
from citewell_agent.whole.subject import Extract
from citewell_common.internal.v1.retrieval_pb2 import Outline, PassageSummary
from citewell_common.internal.v1.steps_pb2 import Job, Portion, StepResult, Task

MAX_PORTIONS = 100  # this leaves each the numbers for 9 citations
_PORTIONS_AT_ONCE = 3
_MAX_PORTION_TOKENS = 30_000  # about 30 pages; notes on more lose too much
_MIN_PORTION_TOKENS = 1000
_HEADER_TOKENS = 150  # for the document's name, date and metadata
_MARKER_TOKENS = 8  # for a passage's number and page
_FULL_ENOUGH = 0.7  # a portion this full ends where a section does
_NOTE_TOKENS = (200, 1200)


@dataclass(frozen=True)
class _Piece:
    outline: Outline
    passages: Passages
    title: str


async def plan_portions(step: Step, extracts: Sequence[Extract]) -> StepResult:
    room = await _room_for_a_portion(step)
    by_document = [_pieces_of(extract, room) for extract in extracts]
    counts = _fair_counts(list(map(len, by_document)))
    pieces = [piece for own, count in zip(by_document, counts, strict=True) for piece in own[:count]]
    least, most = _NOTE_TOKENS
    note_tokens = min(max(int(NOTES_SHARE * await step.window()) // len(pieces), least), most)

    result = StepResult(usage=step.usage, jobs_at_once=_PORTIONS_AT_ONCE)
    plan = Plan()
    for number, piece in enumerate(pieces, 1):
        item = plan.items.add(number=number, title=piece.title, status=STEP_STATUS_QUEUED)
        portion = Portion(
            collection=piece.outline.collection,
            path=piece.outline.path,
            document_id=piece.outline.document_id,
            revision=piece.outline.revision,
            positions=[passage.position for passage in piece.passages],
            note_tokens=note_tokens,
            max_citations=(MAX_SOURCES - len(step.task.attached)) // len(pieces),
        )
        result.jobs.append(Job(subtask=_subtask(step.task, item, portion)))
    result.events.append(RunEvent(research_plan=plan))
    result.memo.unplanned.extend(
        f"{own[count].title} and all after it"
        for own, count in zip(by_document, counts, strict=True)
        if count < len(own)
    )
    return result


async def _room_for_a_portion(step: Step) -> int:
    """Portions that are read side by side can't see each other's spending, so each gets a share of it."""
    allowance = await step.budget.allowance_for(await step.model)
    affordable = max(allowance.tokens // (_PORTIONS_AT_ONCE + 1), _MIN_PORTION_TOKENS)
    return min(await room_for_passages(step), affordable, _MAX_PORTION_TOKENS) - _HEADER_TOKENS


def _pieces_of(extract: Extract, room: int) -> list[_Piece]:
    """Titles are stored with the run, so they have no heading, which would outlast a deleted document."""
    runs = list(cut_into_runs(extract.passages, room))
    pieces = []
    for number, run in enumerate(runs, 1):
        place = describe_pages(run) or f"part {number} of {len(runs)}"
        pieces.append(_Piece(extract.outline, run, f"{extract.outline.path}, {place}"))
    return pieces


def cut_into_runs(passages: Passages, room: int) -> Iterator[Passages]:
    """Yield runs that fit the room, and that end with a section if they can. A run has at least a passage."""
    start = 0
    while start < len(passages):
        end = start
        section_end = None
        used = 0
        while end < min(len(passages), start + MAX_SOURCES):
            opens_section = end == start or passages[end].headings != passages[end - 1].headings
            if opens_section and end > start and used >= _FULL_ENOUGH * room:
                section_end = end
            used += _presented_tokens(passages[end])
            if used > room and end > start:
                end = section_end or end
                break
            end += 1
        yield passages[start:end]
        start = end


def _presented_tokens(passage: PassageSummary) -> int:
    return tokens_in_bytes(passage.size_bytes) + tokens_in(" > ".join(passage.headings)) + _MARKER_TOKENS


def _fair_counts(wanted: Sequence[int]) -> list[int]:
    """Return how many portions of each document are read. The documents take turns until the limit."""
    turns = zip_longest(*([index] * count for index, count in enumerate(wanted)))
    granted = [index for turn in turns for index in turn if index is not None][:MAX_PORTIONS]
    return [granted.count(index) for index in range(len(wanted))]


def _subtask(task: Task, item: PlanItem, portion: Portion) -> Task:
    subtask = deepcopy(task)
    subtask.ClearField("conversation_id")
    subtask.ClearField("attachments")
    subtask.agent.ClearField("output_schema")
    subtask.in_workflow = False
    subtask.agent.mode = AGENT_MODE_CLASSIC
    from_system = [said for said in task.history.messages if said.speaker == SPEAKER_SYSTEM]
    subtask.history.CopyFrom(History(messages=from_system))
    subtask.investigation.CopyFrom(item)
    subtask.portion.CopyFrom(portion)
    return subtask
