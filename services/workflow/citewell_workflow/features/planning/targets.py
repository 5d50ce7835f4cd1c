"""Agents and workflows, as things that have a draft and versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from uuid import UUID

from sqlalchemy import ColumnElement, Select, bindparam, select

from citewell.errors import NotFound, PermissionDenied
from citewell.kinds import Kind
from citewell.v1.levels_pb2 import LEVEL_GOVERNED
from citewell.v1.workflows_pb2 import Workflow
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found, scoped
from citewell_common.identity import Identity
from citewell_common.internal.v1.steps_pb2 import FindAgentRequest, PinnedAgent
from citewell_common.resources.table import may_edit, name_key, resources
from citewell_common.rpc.stubs import StepStub
from citewell_workflow.tables import versions

AGENT, WORKFLOW = "agent", "workflow"

# The live version, or if all are retired the last of them.
_FOREMOST: Select[Any] = (
    select(versions).order_by(versions.c.retire_time.is_not(None), versions.c.number.desc()).limit(1)
)
_OF_AGENT = _FOREMOST.where(
    versions.c.workspace_id == bindparam("workspace"), versions.c.agent_key == bindparam("name")
)
_its = _FOREMOST.where(versions.c.resource_id == resources.c.id).lateral()
_WORKFLOW = (
    select(
        *(column for column in resources.c if column.name != "spec"),
        *(_its.c[name] for name in ("resource_id", "number", "program_id", "published", "retire_time")),
    )
    .outerjoin_from(resources, _its, _its.c.resource_id == resources.c.id)
    .where(resources.c.workspace_id == bindparam("workspace"), resources.c.kind == Kind(Workflow).name)
    .where(resources.c.name_key == bindparam("name"))
)


class Naming(Protocol):
    """A message that has one of these."""

    agent: str
    workflow: str


@dataclass(frozen=True)
class Target:
    kind: str
    id: UUID
    name: str
    owner_id: UUID
    may_edit: bool
    foremost: Row | None  # of `versions`; none if it has never been published
    revision: int = 0  # of a workflow's draft
    agent: PinnedAgent | None = None  # an agent's draft
    namesake: Row | None = None  # the last version of a deleted agent that had its name

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r}"

    @property
    def live(self) -> Row | None:
        return self.foremost if self.foremost and not self.foremost.retire_time else None

    @property
    def is_governed(self) -> bool:
        """Deleting an agent doesn't free its name of that."""
        last = self.foremost or self.namesake
        return bool(last and not last.retire_time and last.published.level == LEVEL_GOVERNED)

    def check_may_run(self, version: int = 0, *, draft: bool = False) -> None:
        """An older version or the draft may lack what the live one insists on, such as an approval."""
        is_other = draft or version not in (0, self.foremost.number) if self.foremost else self.is_governed
        if is_other and not self.may_edit:
            raise PermissionDenied(f"only its editors may run another than the live version of {self}")

    @property
    def named(self) -> dict[str, Any]:
        """As a field of a message."""
        return {self.kind: self.name}


@dataclass(frozen=True)
class Targets:
    database: Database
    identity: Identity
    agents: StepStub

    async def find(self, caller: Caller, naming: Naming) -> Target:
        return await (
            self.agent(caller, naming.agent) if naming.agent else self.workflow(caller, naming.workflow)
        )

    async def editable(self, caller: Caller, naming: Naming) -> Target:
        if not (target := await self.find(caller, naming)).may_edit:
            raise PermissionDenied(f"only its editors may do that with {target}")
        return target

    async def workflow(self, caller: Caller, name: str, lender_id: str = "") -> Target:
        """One that the caller may use, or whoever lends it to them."""
        row = await self.database.first(_WORKFLOW, {"workspace": caller.workspace, "name": name_key(name)})
        allowed = {row.owner_id, *row.readers, *row.editors} if row else set()
        if not row or not (
            caller.is_admin
            or allowed.intersection(caller.subjects)
            or (lender_id and allowed.intersection(await self.identity.subjects_of(lender_id)))
        ):
            raise not_found(WORKFLOW, name)
        foremost = row if row.number else None
        return Target(WORKFLOW, row.id, row.name, row.owner_id, may_edit(caller, row), foremost, row.version)

    async def agent(self, caller: Caller, name: str, lender_id: str = "") -> Target:
        """Likewise."""
        request = FindAgentRequest(name=name, lender_id=lender_id)
        found = await self.agents.FindAgent(request, metadata=caller.credentials)
        agent_id, last = UUID(found.draft.id), await self.last_published_as(caller, name)
        foremost = last if last and last.resource_id == agent_id else None
        return Target(
            AGENT,
            agent_id,
            found.draft.agent.name,
            UUID(found.owner_id),
            found.may_edit,
            foremost,
            agent=found.draft,
            namesake=None if foremost else last,
        )

    async def last_published_as(self, caller: Caller, agent: str) -> Row | None:
        """It asks no other service, so the agent may have been deleted, or be hidden from the caller."""
        return await self.database.first(_OF_AGENT, {"workspace": caller.workspace, "name": name_key(agent)})

    async def live_versions(self, caller: Caller, which: ColumnElement[bool]) -> Sequence[Row]:
        in_force = scoped(versions, caller).where(which, versions.c.retire_time.is_(None))
        latest_first = versions.c.resource_id, versions.c.number.desc()
        return await self.database.all(in_force.distinct(versions.c.resource_id).order_by(*latest_first))

    async def version(self, target: Target, number: int) -> Row:
        wanted = versions.c.resource_id == target.id, versions.c.number == number
        if not (found := await self.database.first(select(versions).where(*wanted))):
            raise NotFound(f"{target} has no version {number}")
        return found

    async def version_before(self, target: Target, number: int) -> Row | None:
        """Of those that are not retired."""
        earlier = (
            versions.c.resource_id == target.id,
            versions.c.number < number,
            versions.c.retire_time.is_(None),
        )
        return await self.database.first(_FOREMOST.where(*earlier))
