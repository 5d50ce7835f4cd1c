"""The default mode. A summary or comparison gets its documents whole, and any other question a search."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from citewell.v1.documents_pb2 import Document
from citewell.v1.runs_pb2 import SPEAKER_USER
from citewell.v1.sources_pb2 import SOURCE_KIND_PASSAGE
from citewell_agent.answering.classic import ClassicMode
from citewell_agent.answering.classic_prompt import budget_for
from citewell_agent.answering.guards import COMPACT_AT
from citewell_agent.answering.querying import has_journaled_sources
from citewell_agent.answering.step import Step
from citewell_agent.answering.whole.merging import answer_from_notes
from citewell_agent.answering.whole.notes import take_notes
from citewell_agent.answering.whole.openings import quote_openings
from citewell_agent.answering.whole.planning import plan_portions
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.context.budget import ContextBudget
from citewell_agent.conversations.store import Conversations
from citewell_agent.whole.naming import MAX_NAMESAKES, Naming, Request
from citewell_agent.whole.reader import DocumentReader
from citewell_agent.whole.subject import Reading, Subject, find_subject, named_in
from citewell_agent.whole.wording import Role
from citewell_common.internal.v1.steps_pb2 import StepResult, Task
from citewell_common.rpc.stubs import RetrievalStub

_MAX_TOKENS_AT_ONCE = 100_000  # models overlook the middle of longer prompts, even if their window has room
_EARLIER_QUESTIONS = 5


@dataclass(frozen=True)
class WholeDocumentsFirst:
    classic: ClassicMode
    retrieval: RetrievalStub
    snapshots: Snapshots
    conversations: Conversations

    async def take(self, step: Step) -> StepResult:
        task = step.task
        reader = DocumentReader(self.retrieval, step.caller, task.agent.collections, task.filters)
        if task.HasField("portion"):
            return await take_notes(step, reader, self.snapshots)
        if any(job.subtask.HasField("portion") for each in step.rounds for job in each.result.jobs):
            return await answer_from_notes(step, reader, self.snapshots)
        if not (subject := await self._subject(step, reader)):
            return await self.classic.take(step)

        has_model = bool((await step.model).provider)
        if not has_model and subject.is_worth_long_read and _takes_quotations(task):
            return await quote_openings(step, reader, self.snapshots, subject.extracts)
        reading = await _read_at_once(step, reader, subject)
        if not reading.hits and has_model and subject.is_worth_long_read:
            return await plan_portions(step, subject.extracts)
        return await self.classic.take(step, reading)

    async def _subject(self, step: Step, reader: DocumentReader) -> Subject | None:
        task = step.task
        if not task.agent.collections or task.agent.passages or task.sources or has_journaled_sources(step):
            return None
        request = Request(task.question)
        if request.points_back and _has_recent_attachment(task):
            return None
        return await find_subject(reader, request, partial(self._earlier_naming, step, reader, request))

    async def _earlier_naming(self, step: Step, reader: DocumentReader, request: Request) -> Naming | None:
        """Return what the last question with a subject named, or else what the last answer cited."""
        asked = [said.text for said in step.task.history.messages if said.speaker == SPEAKER_USER]
        for earlier in map(Request, reversed(asked[-_EARLIER_QUESTIONS:])):
            if naming := await named_in(reader, earlier):
                return Naming(naming.documents, is_ambiguous=naming.is_ambiguous)
            if not earlier.points_back:
                break
        if not (asked and (cited := await self._last_cited(step))):
            return None
        documents = cited[:MAX_NAMESAKES] if request.is_comparison else cited[:1]
        # "It" may as well mean the last answer.
        return Naming(documents, is_ambiguous=not request.having(Role.DOCUMENT, Role.GENRE))

    async def _last_cited(self, step: Step) -> list[Document]:
        """Return the documents that the last answer cited, the most cited first."""
        if not step.task.conversation_id:
            return []
        hashes = await self.conversations.last_cited(step.caller, step.task)
        readable = await self.snapshots.open(step.caller, hashes)
        sources = [readable[each] for each in hashes if each in readable]
        counts = Counter(
            (source.collection, source.document) for source in sources if source.kind == SOURCE_KIND_PASSAGE
        )
        return [Document(collection=collection, path=path) for (collection, path), _ in counts.most_common()]


async def _read_at_once(step: Step, reader: DocumentReader, subject: Subject) -> Reading:
    """Read within the usual budget, or else as much more as the window and the run's limits allow."""
    usual = await budget_for(step)
    reading = await subject.read(reader, usual)
    model = await step.model
    if reading.hits or not (subject.is_worth_long_read and model.provider):
        return reading
    room = int(COMPACT_AT * await step.window()) if usual.room is None else usual.room
    allowance = await step.budget.allowance_for(model)
    room = min(room, allowance.tokens, _MAX_TOKENS_AT_ONCE)
    return replace(await subject.read(reader, ContextBudget(tokens=None, room=room)), is_exclusive=True)


def _takes_quotations(task: Task) -> bool:
    """A workflow numbers its own sources, and a schema or an attachment needs a model."""
    return not (task.in_workflow or task.attachments or task.agent.HasField("output_schema"))


def _has_recent_attachment(task: Task) -> bool:
    """Say whether "this" is a file that came with this question or the one before it."""
    return bool(task.attachments) or any(said.attachments for said in task.history.messages[-2:])
