"""Deletes the attachments that came with deleted runs, unless something else still uses them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC

from sqlalchemy import ColumnElement, LargeBinary, Text, exists, func, literal, select

from citewell.errors import NotFound
from citewell.v1.attachments_pb2 import Attachment, DeleteAttachmentRequest, GetAttachmentRequest
from citewell.v1.fields_pb2 import FIELD_TYPE_FILE
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.owned import owned
from citewell_common.database.tables import any_of
from citewell_common.resources.table import resources
from citewell_common.rpc.stubs import AttachmentStub
from citewell_workflow.journal.entries import SOURCES, Entries
from citewell_workflow.journal.programs import Programs
from citewell_workflow.journal.state import json_or_text
from citewell_workflow.tables import entries, runs, steps


@dataclass(frozen=True)
class RunAttachments:
    database: Database
    programs: Programs
    attachments: AttachmentStub

    async def delete_unshared(
        self, caller: Caller, rows: Sequence[Row], being_deleted: ColumnElement[bool]
    ) -> None:
        """`being_deleted` selects all those runs, of which `rows` are a batch."""
        for attachment_id in await self._given_to(rows):
            with suppress(NotFound):
                attachment = await self.attachments.GetAttachment(
                    GetAttachmentRequest(id=attachment_id), metadata=caller.credentials
                )
                if not await self._is_used_elsewhere(caller, attachment, being_deleted):
                    await self.attachments.DeleteAttachment(
                        DeleteAttachmentRequest(id=attachment.id), metadata=caller.credentials
                    )

    async def _given_to(self, rows: Sequence[Row]) -> set[str]:
        ids: set[str] = set()
        first_steps = select(steps).where(
            steps.c.run_id == any_of(row.id for row in rows), steps.c.number == 1
        )
        for first in await self.database.all(first_steps):
            for task in (first.record.agent.task, first.record.graph.chat):
                ids.update(task.attachments, *(message.attachments for message in task.history.messages))
            if first.record.HasField("graph"):
                ids.update(await self._file_inputs(first))
        return ids

    async def _file_inputs(self, first: Row) -> list[str]:
        plan = await self.programs.plan(first.record.graph.program_id)
        names = [field.name for field in plan.inputs if field.type == FIELD_TYPE_FILE]
        inputs = await Entries(self.database, first.run_id, stored_steps=1, as_of=1).get([1], names)
        values = (json_or_text(value.decode()) for value in inputs.values())
        return [value for value in values if isinstance(value, str)]

    async def _is_used_elsewhere(
        self, caller: Caller, attachment: Attachment, being_deleted: ColumnElement[bool]
    ) -> bool:
        """The same file has the same id, so another run may have been given it, or a schedule may name it."""

        def mentions(content: ColumnElement[bytes]) -> ColumnElement[bool]:
            return func.pg_catalog.position(content, literal(attachment.id.encode(), LargeBinary)) > 0

        in_its_task = exists().where(
            steps.c.run_id == runs.c.id, steps.c.number == 1, mentions(steps.c.record)
        )
        in_its_state = exists().where(
            entries.c.run_id == runs.c.id,
            entries.c.scope > SOURCES,
            (entries.c.step == 1) | runs.c.end_time.is_(None),
            mentions(entries.c.value),
        )
        other_runs = owned(runs, caller).where(
            being_deleted.is_not(True),
            runs.c.create_time >= attachment.create_time.ToDatetime(UTC),
            in_its_task | in_its_state,
        )
        naming_it = select(resources).where(
            resources.c.workspace_id == caller.workspace, resources.c.spec.cast(Text).contains(attachment.id)
        )
        [(is_used,)] = await self.database.all(select(other_runs.exists() | naming_it.exists()))
        return bool(is_used)
