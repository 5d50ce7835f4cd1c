"""Deletes runs and conversations for their owners.

A deleted run leaves a row that says only that it took place. The archive of formal runs needs that, and so
does an idempotency key, which must not start the same work again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import ColumnElement, delete, exists, func, literal_column, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import FailedPrecondition, NotFound
from citewell.v1.conversations_pb2 import DeleteConversationRequest
from citewell.v1.runs_pb2 import DeleteRunRequest
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned
from citewell_common.database.tables import any_of, parse_id, scoped
from citewell_common.deletions import report_deletion
from citewell_common.internal.v1.identity_pb2 import Deletion
from citewell_common.internal.v1.journal_pb2 import RunState
from citewell_common.rpc.stubs import ConversationStub
from citewell_workflow.features.runs.archive import without_content
from citewell_workflow.features.runs.attachments import RunAttachments
from citewell_workflow.features.runs.cancelling import Canceller
from citewell_workflow.features.runs.lookup import find_run
from citewell_workflow.journal.entries import SOURCES
from citewell_workflow.journal.seals import Seals
from citewell_workflow.tables import IS_PRESENT, entries, events, runs, steps

_RUNS_AT_ONCE = 100
_HASH_CHARACTERS = 64


@dataclass(frozen=True)
class RunDeleter:
    database: Database
    canceller: Canceller
    seals: Seals
    attachments: RunAttachments
    conversations: ConversationStub

    async def delete_run(self, caller: Caller, request: DeleteRunRequest) -> Empty:
        run = await find_run(self.database, caller, request.id)
        if run.conversation_id:
            raise FailedPrecondition(
                f"the run is part of the conversation {run.conversation_id}, whose later runs hold its "
                "question and answer too; delete the conversation"
            )
        if run.evaluation_id:
            raise FailedPrecondition("the run is part of an evaluation; delete its test set")
        await self.delete_all(caller, runs.c.id == run.id)
        return Empty()

    async def delete_conversation(self, caller: Caller, request: DeleteConversationRequest) -> Empty:
        its_runs = (runs.c.conversation_id == parse_id(request.id, "conversation")) & (
            runs.c.owner_id == caller.id
        )
        try:
            # It goes first, so that no new run can join it.
            await self.conversations.DeleteConversation(request, metadata=caller.credentials)
        except NotFound:
            # An earlier attempt may have broken off before it came to the runs.
            if not await self.database.first(owned(runs, caller).where(its_runs)):
                raise
        # A fork is outside the conversation, but holds its questions and answers.
        originals = select(runs.c.id).where(its_runs).correlate(None)
        await self.delete_all(caller, runs.c.fork_root.in_(originals))
        await self.delete_all(caller, its_runs)
        return Empty()

    async def delete_all(self, caller: Caller, which: ColumnElement[bool]) -> None:
        """Cancel those of these runs that are open, and delete them all."""
        batch = scoped(runs, caller).where(which, IS_PRESENT).limit(_RUNS_AT_ONCE)
        while rows := await self.database.all(batch):
            for row in rows:
                if not row.end_time:
                    await self.canceller.cancel(row.id)
            await self.seals.seal([row.id for row in rows if not row.seal])
            await self.attachments.delete_unshared(caller, rows, which)
            async with self.database.transaction() as transaction:
                locked = batch.where(runs.c.id == any_of(row.id for row in rows)).order_by(runs.c.id)
                await _erase_content(
                    transaction, caller, (await transaction.execute(locked.with_for_update())).all()
                )


async def _erase_content(transaction: AsyncConnection, caller: Caller, rows: Sequence[Row]) -> None:
    ids = [row.id for row in rows]
    others = entries.alias()
    used_by_others = exists().where(
        others.c.scope <= literal_column(str(SOURCES)),  # in the words of an index
        others.c.name == entries.c.name,
        ~(others.c.run_id == any_of(ids)),
        others.c.workspace_id == caller.workspace,
    )
    unused_sources = select(entries.c.name).where(
        entries.c.run_id == any_of(ids),
        entries.c.scope == SOURCES,
        func.length(entries.c.name) == _HASH_CHARACTERS,
        ~used_by_others,
    )
    # The runs' files are deleted when this is acted on, too.
    deletion = Deletion(source_hashes=await transaction.scalars(unused_sources.distinct()))
    await report_deletion(transaction, caller.workspace, deletion)

    for table in (steps, entries, events):
        await transaction.execute(delete(table).where(table.c.run_id == any_of(ids)))
    for row in rows:
        emptied = (
            update(runs)
            .filter_by(id=row.id)
            .values(
                state=RunState(run=without_content(row.state.run)),
                is_deleted=True,
                conversation_id=None,
                readers=[],
                feedback=None,
                feedback_shared=False,
                deleted_sources=[],
                version=row.version + 1,
            )
        )
        await transaction.execute(emptied)
        await audit(transaction, caller, "run.delete", str(row.id))
