from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import update

from citewell.codec import enum_name, enum_value
from citewell.errors import Unavailable
from citewell.v1.runs_pb2 import (
    RUN_STATUS_CANCELLED,
    CancelRunRequest,
    CreateRunRequest,
    DeleteRunRequest,
    GetRunRequest,
    GetStepRequest,
    ListRunsRequest,
    ListRunsResponse,
    ListStepsRequest,
    ListStepsResponse,
    RateRunRequest,
    Run,
    RunStatus,
    ShareRunRequest,
    StepStatus,
)
from citewell.v1.runs_pb2 import Step as ShownStep
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned, share_row, shared_by_others
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import parse_id, scoped
from citewell_common.events import LiveEvents
from citewell_common.evidence import operand_hashes, remove_calculations, remove_judges_words
from citewell_common.identity import Identity
from citewell_common.internal.v1.events_pb2 import (
    LoggedEvent,
    NoteAuthorizationRequest,
    ReadEventsRequest,
    ReadEventsResponse,
)
from citewell_common.internal.v1.steps_pb2 import AbandonTaskRequest, OpenSourcesRequest
from citewell_common.resources.changes import only
from citewell_common.resources.grants import names_of
from citewell_common.resources.table import name_key
from citewell_common.rpc.stubs import StepStub
from citewell_common.sources import References, hashes_in, restore
from citewell_common.text import EVENT_CHARACTERS, cut
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.features.runs.approvals import Approvals
from citewell_workflow.features.runs.cancelling import Canceller
from citewell_workflow.features.runs.deleting import RunDeleter
from citewell_workflow.features.runs.family import successors_of
from citewell_workflow.features.runs.lookup import find_run, find_step, readable_run
from citewell_workflow.features.runs.starting import Starter
from citewell_workflow.journal.entries import SOURCES, UNSAVED
from citewell_workflow.journal.state import as_object
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.store import references_in
from citewell_workflow.tables import (
    DELEGATED,
    FAILED,
    IS_PRESENT,
    OPEN,
    QUEUED,
    READY,
    RUNNING,
    entries,
    events,
    runs,
    steps,
)

_EVENTS_PER_PAGE, _BYTES_PER_PAGE = 200, 8 * 2**20
_SHOWN_AS = {READY: QUEUED, DELEGATED: RUNNING}


@dataclass(frozen=True)
class RunService:
    database: Database
    live: LiveEvents
    flow: Flow
    starter: Starter
    canceller: Canceller
    deleter: RunDeleter
    approvals: Approvals
    agent: StepStub
    identity: Identity

    async def create_run(self, caller: Caller, request: CreateRunRequest) -> Run:
        return await self.present(caller, await self.starter.run_for(caller, request))

    async def get_run(self, caller: Caller, request: GetRunRequest) -> Run:
        [run] = await self._shown_to(caller, [await readable_run(self.database, caller, request.id)])
        return run

    async def share_run(self, caller: Caller, request: ShareRunRequest) -> Run:
        await share_row(self.database, self.identity, runs, caller, "run", request.id, request.readers)
        return await self.get_run(caller, GetRunRequest(id=request.id))

    async def rate_run(self, caller: Caller, request: RateRunRequest) -> Run:
        run = await find_run(self.database, caller, request.id)
        feedback = request.feedback if request.feedback.ListFields() else None
        await self.database.execute(
            update(runs)
            .where(runs.c.id == run.id)
            .values(feedback=feedback, feedback_shared=request.feedback.shared)
        )
        return await self.get_run(caller, GetRunRequest(id=request.id))

    async def list_runs(self, caller: Caller, request: ListRunsRequest) -> ListRunsResponse:
        query = (shared_by_others if request.shared else owned)(runs, caller).where(
            IS_PRESENT, runs.c.evaluation_id.is_(None)
        )
        if request.status:
            query = query.where(runs.c.status == enum_name(RunStatus, request.status))
        if request.conversation_id:
            query = query.where(runs.c.conversation_id == parse_id(request.conversation_id, "conversation"))
        if request.agent:
            query = query.where(runs.c.agent_key == name_key(request.agent))
        if request.workflow:
            query = query.where(runs.c.workflow_key == name_key(request.workflow))
        if request.not_covered:
            query = query.where(runs.c.not_covered)
        rows, token = await fetch_page(
            self.database, query, request, [runs.c.create_time, runs.c.id], descending=True
        )
        for run in await self._shown_to(caller, rows):
            run.output = cut(run.output, EVENT_CHARACTERS)
            if len(run.structured_output.text) > EVENT_CHARACTERS:
                run.ClearField("structured_output")
        return ListRunsResponse(runs=[row.state.run for row in rows], next_page_token=token)

    async def cancel_run(self, caller: Caller, request: CancelRunRequest) -> Run:
        row = await find_run(self.database, caller, request.id)
        run = await self.canceller.cancel(row.id, await self.live.streamed_answers(row.id, row.owner_id))
        if run.status == RUN_STATUS_CANCELLED and run.conversation_id:
            with suppress(Unavailable):  # an agent that is down is writing no answer
                await self.agent.AbandonTask(AbandonTaskRequest(run_id=run.id), metadata=caller.credentials)
        return await self.present(caller, run)

    async def delete_run(self, caller: Caller, request: DeleteRunRequest) -> Empty:
        return await self.deleter.delete_run(caller, request)

    async def list_steps(self, caller: Caller, request: ListStepsRequest) -> ListStepsResponse:
        run = await find_run(self.database, caller, request.run_id)
        query = scoped(steps, caller).where(steps.c.run_id == run.id)
        rows, token = await fetch_page(self.database, query, request, [steps.c.number])
        page = [self._shown(Step.of(row)) for row in rows]
        for step in page:
            step.input, step.output, step.reasoning = (
                cut(text, EVENT_CHARACTERS) for text in (step.input, step.output, step.reasoning)
            )
        return ListStepsResponse(steps=page, next_page_token=token)

    async def get_step(self, caller: Caller, request: GetStepRequest) -> ShownStep:
        run = await find_run(self.database, caller, request.run_id)
        shown = self._shown(await find_step(self.database, caller, run, request.number))
        its_own = entries.c.run_id == run.id, entries.c.step == request.number, entries.c.name != UNSAVED
        if written := await self.database.all(
            scoped(entries, caller).where(*its_own, entries.c.scope > SOURCES).order_by(entries.c.tick)
        ):
            shown.state_delta.text = as_object({row.name: row.value for row in written})
        return shown

    async def read_events(self, caller: Caller, request: ReadEventsRequest) -> ReadEventsResponse:
        run = await find_run(self.database, caller, request.run_id)
        last = run.state.last_event
        wanted = events.c.number.between(request.after + 1, min(last, request.after + _EVENTS_PER_PAGE))
        query = scoped(events, caller).where(events.c.run_id == run.id, wanted).order_by(events.c.number)
        rows = await self.database.all(query) if request.after < last else []
        sizes = accumulate((row.event.ByteSize() for row in rows), initial=0)
        rows = [row for row, before in zip(rows, sizes, strict=False) if before < _BYTES_PER_PAGE]
        lists = [references for row in rows for references in references_in(row.event)]
        await self._restore(caller, lists, [row.event.run_finished for row in rows])
        page = [LoggedEvent(number=row.number, event=row.event) for row in rows]
        return ReadEventsResponse(events=page, last_number=last, finished=run.status not in OPEN)

    async def note_authorization(self, _: None, request: NoteAuthorizationRequest) -> Empty:
        await self.approvals.note_authorization(request.authorization)
        return Empty()

    def _shown(self, step: Step) -> ShownStep:
        outcome = step.record.outcome
        shown = ShownStep(
            number=step.number,
            parent=step.parent,
            kind=step.kind,
            status=enum_value(StepStatus, _SHOWN_AS.get(step.status, step.status)),
            attempts=step.attempt,
            reused=step.record.lineage.reused,
            output="" if step.status == FAILED else outcome.text,
            error=outcome.text if step.status == FAILED else None,
            **{
                field.name: value
                for field, value in only(step.record, ["usage", "start_time", "end_time"]).ListFields()
            },
        )
        self.flow.kind_of(step).describe(step, shown)
        return shown

    async def _shown_to(self, caller: Caller, rows: Sequence[Row]) -> list[Run]:
        cited = {row.id: len(row.state.run.citations) for row in rows}
        await self._restore(
            caller, [row.state.run.citations for row in rows], [row.state.run for row in rows]
        )
        readers = await self.identity.resolve(caller, ids={each for row in rows for each in row.readers})
        successors = await successors_of(self.database, rows)
        for row in rows:
            row.state.run.unreadable_citations = cited[row.id] - len(row.state.run.citations)
            if row.owner_id == caller.id:
                row.state.run.successors.extend(successors[row.id])
                row.state.run.MergeFrom(Run(readers=names_of(row.readers, readers), feedback=row.feedback))
            else:
                row.state.run.ClearField("approvals")  # one may hold a link that acts for the owner
                row.state.run.ClearField("paths")  # these two may name what only the owner can read
                row.state.run.ClearField("metadata")
                remove_judges_words(row.state.run.evidence)
        return [row.state.run for row in rows]

    async def present(self, caller: Caller, run: Run) -> Run:
        await self._restore(caller, [run.citations], [run])
        return run

    async def _restore(self, caller: Caller, lists: Sequence[References], shown: Sequence[Run]) -> None:
        """Fill in the sources that the caller may read, and drop the calculations from any other."""
        if hashes := hashes_in(lists).union(*(operand_hashes(run.evidence) for run in shown)):
            readable = await self.agent.OpenSources(
                OpenSourcesRequest(source_hashes=hashes), metadata=caller.credentials
            )
            for references in lists:
                restore(references, readable.sources)
            for run in shown:
                remove_calculations(run.evidence, hashes.difference(readable.sources))
