"""Chooses a version, or makes a program of a draft and of all that it names."""

from copy import deepcopy
from dataclasses import dataclass
from uuid import UUID

from async_lru import alru_cache
from sqlalchemy import select

from citewell.codec import from_json
from citewell.errors import FailedPrecondition, NotFound, PermissionDenied
from citewell.v1.workflows_pb2 import Workflow
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.database.tables import not_found
from citewell_common.internal.v1.data_pb2 import BorrowMetricRequest
from citewell_common.internal.v1.journal_pb2 import Child, Program
from citewell_common.internal.v1.release_pb2 import Release
from citewell_common.internal.v1.steps_pb2 import WorkflowOffer
from citewell_common.resources.changes import only
from citewell_common.resources.table import resources
from citewell_common.rpc.stubs import DataStub
from citewell_workflow.features.planning.targets import Target, Targets
from citewell_workflow.graphs.chosen import Chosen
from citewell_workflow.graphs.errors import errors_in
from citewell_workflow.graphs.plan import DEFINITION, OWN_WORKFLOW, Plan, metric_key, nodes_of
from citewell_workflow.journal.programs import Programs

_MAX_NESTING = 10


@dataclass(frozen=True)
class _Path:
    """The drafts that have led to one."""

    caller: Caller
    with_agents: bool
    drafts: tuple[str, ...] = ()


class Pinning:
    def __init__(self, targets: Targets, programs: Programs, data: DataStub) -> None:
        self.targets = targets
        self.programs = programs
        self._data = data
        self._draft = alru_cache(maxsize=256)(self._load_draft)
        self._stored = alru_cache(maxsize=256)(self._store)

    async def choose(
        self, caller: Caller, target: Target, version: int = 0, *, draft: bool = False
    ) -> Chosen:
        """By default the live version, or the draft if none is published.

        A draft finds its agents as it runs.
        """
        target.check_may_run(version, draft=draft)
        return await self._choose(_Path(caller, with_agents=False), target, version, draft=draft)

    async def as_published(self, caller: Caller, target: Target) -> Plan:
        """The draft, as it would be if it were published now."""
        return await self._pin(_Path(caller, with_agents=True), target)

    async def released(self, version: Row) -> Chosen:
        plan = await self.programs.plan(str(version.program_id))
        known = {"resource_id": plan.program.resource_id, "graph_hash": plan.program.graph_hash}
        return Chosen(
            plan,
            Release(
                version=version.number,
                level=version.published.level,
                unasked_tools=version.published.unasked_tools,
                **known,
            ),
        )

    async def _choose(self, path: _Path, target: Target, version: int, *, draft: bool = False) -> Chosen:
        found = await self.targets.version(target, version) if version else None if draft else target.foremost
        if not found:
            return Chosen(await self._pin(path, target))
        if found.retire_time:
            raise FailedPrecondition(
                f"{f'version {version}' if version else 'each version'} of {target} is retired"
            )
        return await self.released(found)

    async def _pin(self, path: _Path, target: Target) -> Plan:
        drafts = (*path.drafts, str(target))
        if str(target) in path.drafts or len(path.drafts) > _MAX_NESTING:
            raise FailedPrecondition(
                f"drafts name each other in a circle, or too deeply: {' > '.join(drafts)}"
            )
        path = _Path(path.caller, path.with_agents, drafts)
        program = Program(
            lender_id=str(target.owner_id), resource_id=str(target.id), agent=deepcopy(target.agent)
        )
        if target.agent:
            await self._pin_agent(path, target, program)
        else:
            await self._pin_graph(path, target, program)
        pins = program.SerializeToString(deterministic=True)
        return await self._stored(path.caller.workspace, pins, target.revision)

    async def _pin_agent(self, path: _Path, target: Target, program: Program) -> None:
        own = WorkflowOffer(
            tool_id=OWN_WORKFLOW, workflow=program.agent.agent.workflow, lender_id=program.lender_id
        )
        for offer in (offer for offer in (own, *program.agent.workflows) if offer.workflow):
            try:
                named = await self.targets.workflow(path.caller, offer.workflow, offer.lender_id)
            except NotFound as error:
                raise FailedPrecondition(f"{target}: {error}") from None
            (child := await self._choose(path, named, 0)).fill_in(offer)
            program.children[offer.tool_id].CopyFrom(child.as_child)

    async def _pin_graph(self, path: _Path, target: Target, program: Program) -> None:
        draft = await self._draft(target.id, target.revision)
        if draft.errors:
            raise FailedPrecondition(f"{target} is incomplete; {draft.errors}")
        for node in draft.naming:
            try:
                for wanted in (each for each in node.report.inputs if each.metric):
                    request = BorrowMetricRequest(
                        name=wanted.metric, version=wanted.version, lender_id=program.lender_id
                    )
                    metric = await self._data.BorrowMetric(request, metadata=path.caller.credentials)
                    program.metrics[metric_key(wanted)].CopyFrom(metric)
                if node.HasField("workflow"):
                    named = await self.targets.workflow(path.caller, node.workflow.name, program.lender_id)
                    program.children[node.id].CopyFrom(
                        await self._child(path, target, named, node.workflow.version)
                    )
                elif node.HasField("agent") and (path.with_agents or node.agent.version):
                    named = await self.targets.agent(path.caller, node.agent.name, program.lender_id)
                    program.children[node.id].CopyFrom(
                        await self._child(path, target, named, node.agent.version, node.agent.mode)
                    )
            except NotFound as error:
                raise FailedPrecondition(f"node {node.id!r} of {target}: {error}") from None

    async def _child(self, path: _Path, parent: Target, named: Target, version: int, mode: int = 0) -> Child:
        child = await self._choose(path, named, version)
        if named.owner_id != parent.owner_id and not named.may_edit:
            if named.foremost and child.version != named.foremost.number:
                raise PermissionDenied(f"only editors of {named} may name an older version")
            if child.is_governed and child.has_other_mode_than(mode):
                raise PermissionDenied(f"{named} is governed, so only its editors may choose another mode")
        return child.as_child

    async def _load_draft(self, workflow_id: UUID, revision: int) -> "_Draft":
        row = await self.targets.database.first(select(resources).where(resources.c.id == workflow_id))
        if row is None:
            raise not_found("workflow", workflow_id)
        return _Draft(from_json(Workflow, {**row.spec, "name": row.name}, lenient=True))

    async def _store(self, workspace: UUID, pins: bytes, revision: int) -> Plan:
        """A graph is added only here, since it may be too large to be a cache's key."""
        program = Program.FromString(pins)
        if not program.HasField("agent"):
            program.workflow.CopyFrom((await self._draft(UUID(program.resource_id), revision)).definition)
        return await self.programs.store(workspace, program)


class _Draft:
    def __init__(self, workflow: Workflow) -> None:
        self.definition = only(workflow, DEFINITION)
        self.errors = errors_in(workflow)
        self.naming = [
            node for node in nodes_of(workflow) if node.WhichOneof("kind") in ("agent", "report", "workflow")
        ]
