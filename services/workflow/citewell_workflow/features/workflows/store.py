"""Workflows as resources. What is stored is the draft."""

import asyncio
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import delete, func, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument, NotFound, PermissionDenied
from citewell.kinds import Kind
from citewell.v1.levels_pb2 import LEVEL_GOVERNED
from citewell.v1.roles_pb2 import PERMISSION_CLEAN_UP
from citewell.v1.workflows_pb2 import (
    SEVERITY_ERROR,
    Finding,
    ValidateWorkflowRequest,
    ValidateWorkflowResponse,
    Workflow,
)
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.identity import Identity
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import may_edit
from citewell_workflow.engine.core.references import References
from citewell_workflow.engine.validation import error, findings_in
from citewell_workflow.graphs.errors import errors_in
from citewell_workflow.graphs.plan import DEFINITION, nodes_of
from citewell_workflow.graphs.texts import texts_in
from citewell_workflow.tables import programs, versions


class Workflows(ResourceStore[Workflow]):
    kind = Kind(Workflow)

    def __init__(self, database: Database, identity: Identity, references: References) -> None:
        super().__init__(database, identity)
        self._references = references

    async def prepare(self, caller: Caller, resource: Workflow, before: Workflow | None) -> None:
        resource.findings.extend(await self.findings(caller, resource, before))
        if (errors := errors_in(resource)) and not resource.incomplete:
            raise InvalidArgument(errors)

    async def findings(self, caller: Caller, workflow: Workflow, before: Workflow | None) -> list[Finding]:
        """Only what is newly named is looked up, so an editor needn't have the owner's rights."""
        findings = await asyncio.to_thread(findings_in, workflow)
        was_sound = before and not any(each.code == "unknown_reference" for each in before.findings)
        checked = _references(before) if before and was_sound else {}
        for (kind, name), nodes in _references(workflow).items():
            try:
                if (kind, name) not in checked:
                    await self._references.check(caller, kind, name)
            except (InvalidArgument, NotFound) as cause:
                findings += [error("unknown_reference", node, str(cause)) for node in nodes]
        return sorted(findings, key=lambda finding: finding.severity != SEVERITY_ERROR)

    async def validate_workflow(
        self, caller: Caller, request: ValidateWorkflowRequest
    ) -> ValidateWorkflowResponse:
        try:
            before = self.spec_of(await self.find(caller, request.workflow.name))
        except NotFound:
            before = None
        return ValidateWorkflowResponse(findings=await self.findings(caller, request.workflow, before))

    async def complete(self, by_id: dict[UUID, Workflow]) -> None:
        live = select(versions.c.resource_id, func.max(versions.c.number)).group_by(versions.c.resource_id)
        live = live.where(versions.c.resource_id == any_of(by_id), versions.c.retire_time.is_(None))
        for workflow, number in await self._database.all(live):
            by_id[workflow].published_version = number

    async def _present(self, caller: Caller, rows: Sequence[Row]) -> list[Workflow]:
        """Show those who may only run a workflow its live version, since that is what they would run."""
        workflows = await super()._present(caller, rows)
        to_replace = {
            row.id: workflow
            for row, workflow in zip(rows, workflows, strict=True)
            if workflow.published_version and not may_edit(caller, row)
        }
        if not to_replace:
            return workflows
        live = [(resource_id, workflow.published_version) for resource_id, workflow in to_replace.items()]
        query = select(versions.c.resource_id, programs.c.program).join_from(versions, programs)
        for resource_id, program in await self._database.all(
            query.where(tuple_(versions.c.resource_id, versions.c.number).in_(live))
        ):
            workflow = to_replace[resource_id]
            for name in (*DEFINITION, "findings", "incomplete"):
                workflow.ClearField(name)  # type: ignore[arg-type]
            workflow.MergeFrom(program.workflow)
        return workflows

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        gone = delete(versions).where(versions.c.resource_id == row.id).returning(versions)
        in_force = (each for each in await transaction.execute(gone) if not each.retire_time)
        live = max(in_force, key=lambda each: each.number, default=None)
        if (
            live
            and live.published.level == LEVEL_GOVERNED
            and not (caller.is_admin or caller.may(PERMISSION_CLEAN_UP))
        ):
            raise PermissionDenied(
                f"workflow {row.name!r} is governed, so only an administrator may delete it"
            )


def _references(workflow: Workflow) -> dict[tuple[str, str], list[str]]:
    """The nodes that name each."""
    found: dict[tuple[str, str], list[str]] = {}
    for node in nodes_of(workflow):
        for text in (text for text in texts_in(node) if text.is_fixed_reference):
            found.setdefault((text.refers_to, text.value), []).append(node.id)
    return found
