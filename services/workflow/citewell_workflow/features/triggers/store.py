"""What schedules and webhooks have in common: whose they are, as whom they run, and how they start a run."""

from typing import Generic, TypeVar
from uuid import UUID

from google.protobuf.field_mask_pb2 import FieldMask
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument, PermissionDenied
from citewell.v1.roles_pb2 import PERMISSION_RUN
from citewell.v1.runs_pb2 import CreateRunRequest, Run
from citewell.v1.schedules_pb2 import Schedule
from citewell.v1.webhooks_pb2 import Webhook
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.identity import Identity
from citewell_common.resources.changes import merged
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import resources
from citewell_common.rpc.validation import validate
from citewell_workflow.engine.core.references import References
from citewell_workflow.features.runs.starting import Starter
from citewell_workflow.graphs.texts import texts_in
from citewell_workflow.tables import triggers

T = TypeVar("T", Schedule, Webhook)


class Triggers(ResourceStore[T], Generic[T]):
    is_private = True

    def __init__(
        self, database: Database, identity: Identity, references: References, starter: Starter
    ) -> None:
        super().__init__(database, identity)
        self._identity = identity
        self._references = references
        self._starter = starter

    def merge(self, before: T, given: T, mask: FieldMask) -> T:
        """Keep `run_as` if an update omits it, so that an admin who applies a file doesn't take over."""
        resource: T = merged(before, given, mask)
        if "run_as" not in mask.paths:
            resource.run_as = resource.run_as or before.run_as
        return resource

    async def prepare(self, caller: Caller, resource: T, before: T | None) -> None:
        resource.run_as = resource.run_as or caller.name
        principal, resource.run_as = await self._principal(caller, resource.run_as)
        if principal != caller.id and not caller.is_admin:
            raise PermissionDenied("only an admin may have runs made as someone else")
        for text in (text for text in texts_in(resource) if text.is_fixed_reference):
            await self._references.check(caller, text.refers_to, text.value)
        for field in (field.name for field, _ in resource.ListFields()):
            if field == ("question" if resource.workflow else "inputs"):
                raise InvalidArgument(
                    f"{field} is not for {'a workflow' if resource.workflow else 'an agent'}"
                )

    async def saved(self, transaction: AsyncConnection, caller: Caller, row: Row, resource: T) -> None:
        principal, _ = await self._principal(caller, resource.run_as)
        statement = insert(triggers).values(id=row.id, workspace_id=row.workspace_id, principal_id=principal)
        await transaction.execute(
            statement.on_conflict_do_update(index_elements=["id"], set_={"principal_id": principal})
        )

    async def with_id(self, trigger_id: UUID) -> Row | None:
        own = triggers.c.principal_id, triggers.c.last_run_id, triggers.c.last_error
        query = select(resources, *own).join_from(resources, triggers)
        return await self._database.first(
            query.where(resources.c.id == trigger_id, resources.c.kind == self.kind.name)
        )

    async def start_run(self, row: Row, request: CreateRunRequest, key: str) -> Run:
        """`request` has the question or the inputs."""
        trigger: T = self.spec_of(row)
        request.agent, request.workflow, request.idempotency_key = (
            trigger.agent,
            trigger.workflow,
            f"{row.id} {key}",
        )
        if trigger.agent or trigger.HasField("unattended"):
            request.unattended.CopyFrom(trigger.unattended)
        validate(request)
        caller = await self._identity.caller_with_id(row.principal_id)
        if not caller.may(PERMISSION_RUN):
            raise PermissionDenied(f"{caller.name} has a role that may not start runs")
        return await self._starter.run_for(caller, request, self.label(row), trigger.notify)

    def label(self, row: Row) -> str:
        return f"{self.kind.singular}:{row.name}"

    async def _principal(self, caller: Caller, name: str) -> tuple[UUID, str]:
        found = await self._identity.resolve(caller, [name])
        principal = found.ids_by_name[name]
        if not found.names_by_id[principal].startswith(("user:", "service_account:")):
            raise InvalidArgument("run_as must be user:EMAIL or service_account:NAME")
        return UUID(principal), found.names_by_id[principal]
