from dataclasses import dataclass

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from citewell.codec import enum_name
from citewell.errors import Aborted, FailedPrecondition, PermissionDenied
from citewell.v1.evaluations_pb2 import EVALUATION_STATUS_PASSED, EVALUATION_STATUS_REGRESSED
from citewell.v1.levels_pb2 import LEVEL_GOVERNED, LEVEL_PUBLISHED, Level
from citewell.v1.versions_pb2 import (
    CheckVersionRequest,
    Gate,
    GetVersionRequest,
    ListVersionsRequest,
    ListVersionsResponse,
    Pin,
    PublishVersionRequest,
    Readiness,
    RetireVersionRequest,
    RollBackVersionRequest,
    Version,
)
from citewell.v1.workflows_pb2 import SEVERITY_ERROR, SEVERITY_WARNING
from citewell.values import timestamp
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import scoped
from citewell_common.resources.table import name_key
from citewell_workflow.features.evaluations.gates import gates_of
from citewell_workflow.features.planning.pinning import Pinning
from citewell_workflow.features.planning.targets import AGENT, Target, Targets
from citewell_workflow.features.versions.governance import governance_findings, unasked_tools
from citewell_workflow.graphs.plan import Plan
from citewell_workflow.tables import versions


@dataclass(frozen=True)
class VersionService:
    database: Database
    targets: Targets
    pinning: Pinning

    async def check_version(self, caller: Caller, request: CheckVersionRequest) -> Readiness:
        target = await self.targets.editable(caller, request)
        return await self._readiness(
            caller, target, await self.pinning.as_published(caller, target), _level_for(target, request.level)
        )

    async def publish_version(self, caller: Caller, request: PublishVersionRequest) -> Version:
        target = await self.targets.editable(caller, request)
        level = _level_for(target, request.level)
        _check_authority(caller, target, level)
        plan = await self.pinning.as_published(caller, target)
        if request.graph_hash not in ("", plan.program.graph_hash):
            raise Aborted(f"{target}, or something that it names, has been changed meanwhile")
        unasked = await unasked_tools(self.targets.agents, caller, plan) if level == LEVEL_GOVERNED else []
        live = target.live
        if (
            live
            and _is_live(target, plan)
            and (live.published.level, live.published.unasked_tools) == (level, unasked)
        ):
            return _shown(target, live)
        readiness = await self._readiness(caller, target, plan, level)
        if obstacles := _obstacles(readiness):
            raise FailedPrecondition("\n  ".join([f"{target} can't be published:", *obstacles]))
        version = Version(
            level=level, comment=request.comment, findings=readiness.findings, unasked_tools=unasked
        )
        return await self._add(caller, target, plan, version, "publish")

    async def roll_back_version(self, caller: Caller, request: RollBackVersionRequest) -> Version:
        target = await self.targets.editable(caller, request)
        if request.version:
            earlier: Row | None = await self.targets.version(target, request.version)
        else:
            live = target.live
            earlier = live and await self.targets.version_before(
                target, live.published.restores or live.number
            )
        if not earlier or earlier.retire_time:
            raise FailedPrecondition(f"{target} has no such version to go back to, or it is retired")
        if target.live and earlier.number == target.live.number:
            return _shown(target, earlier)
        was: Version = earlier.published
        _check_authority(caller, target, was.level)
        version = Version(
            level=was.level,
            comment=request.comment,
            findings=was.findings,
            unasked_tools=was.unasked_tools,
            restores=was.restores or earlier.number,
        )
        return await self._add(
            caller, target, (await self.pinning.released(earlier)).plan, version, "roll_back"
        )

    async def retire_version(self, caller: Caller, request: RetireVersionRequest) -> Version:
        target = await self.targets.find(caller, request)
        which = versions.c.resource_id == target.id, versions.c.number == request.version
        async with self.database.transaction() as transaction:
            statement = update(versions).where(*which, versions.c.retire_time.is_(None))
            if (await transaction.execute(statement.values(retire_time=func.now()))).rowcount:
                await audit(
                    transaction, caller, f"{target.kind}.retire", target.name, version=str(request.version)
                )
        return _shown(target, await self.targets.version(target, request.version))

    async def list_versions(self, caller: Caller, request: ListVersionsRequest) -> ListVersionsResponse:
        target = await self.targets.find(caller, request)
        query = scoped(versions, caller).where(versions.c.resource_id == target.id)
        page, token = await fetch_page(self.database, query, request, [versions.c.number], descending=True)
        return ListVersionsResponse(versions=[_shown(target, each) for each in page], next_page_token=token)

    async def get_version(self, caller: Caller, request: GetVersionRequest) -> Version:
        target = await self.targets.find(caller, request)
        row = await self.targets.version(target, request.version)
        return _defined(_shown(target, row), (await self.pinning.released(row)).plan)

    async def _readiness(
        self, caller: Caller, target: Target, plan: Plan, level: Level.ValueType
    ) -> Readiness:
        findings = await governance_findings(self.targets.agents, caller, plan)
        for finding in findings:
            finding.severity = SEVERITY_ERROR if level == LEVEL_GOVERNED else SEVERITY_WARNING
        gates = [] if _is_live(target, plan) else await gates_of(self.database, caller, target, plan)
        draft = Version(graph_hash=plan.program.graph_hash, **target.named)
        return Readiness(findings=findings, gates=gates, draft=_defined(draft, plan))

    async def _add(
        self, caller: Caller, target: Target, plan: Plan, version: Version, action: str
    ) -> Version:
        version.MergeFrom(Version(publisher=caller.name, graph_hash=plan.program.graph_hash, live=True))
        version.create_time.GetCurrentTime()
        agent_key = name_key(target.name) if target.kind == AGENT else None
        its_own = versions.c.resource_id == target.id
        statement = insert(versions).values(
            resource_id=target.id,
            number=select(func.coalesce(func.max(versions.c.number), 0) + 1).where(its_own).scalar_subquery(),
            workspace_id=caller.workspace,
            agent_key=agent_key,
            program_id=plan.id,
            published=version,
        )
        seen = target.foremost.number if target.foremost else 0
        newer = select(versions.c.number).where(
            its_own, versions.c.number > seen, versions.c.retire_time.is_(None)
        )
        async with self.database.transaction() as transaction:
            made = (await transaction.execute(statement.on_conflict_do_nothing().returning(versions))).first()
            # What was checked holds only against the version that was live then.
            if not made or len((await transaction.execute(newer)).all()) > 1:
                raise Aborted(f"someone else has just published {target}")
            if agent_key:  # those of a deleted agent that had the name
                namesakes = versions.c.workspace_id == caller.workspace, versions.c.agent_key == agent_key
                await transaction.execute(delete(versions).where(*namesakes, ~its_own))
            details = {"version": str(made.number), "level": enum_name(Level, version.level)}
            await audit(
                transaction,
                caller,
                f"{target.kind}.{action}",
                target.name,
                graph_hash=version.graph_hash,
                **details,
            )
        version.MergeFrom(Version(version=made.number, **target.named))
        return version


def _is_live(target: Target, plan: Plan) -> bool:
    return bool(target.live and str(target.live.program_id) == plan.id)


def _check_authority(caller: Caller, target: Target, level: Level.ValueType) -> None:
    if caller.is_admin:
        return
    if target.is_governed:
        raise PermissionDenied(
            f"the live version of {target} is governed, so only an administrator may replace it"
        )
    if level == LEVEL_GOVERNED:
        raise PermissionDenied("only an administrator may publish a governed version")


def _level_for(target: Target, wanted: Level.ValueType) -> Level.ValueType:
    return wanted or (LEVEL_GOVERNED if target.is_governed else LEVEL_PUBLISHED)


def _obstacles(readiness: Readiness) -> list[str]:
    errors = (each for each in readiness.findings if each.severity == SEVERITY_ERROR)
    return [
        *(
            f"{f'node {each.node!r}: ' * bool(each.node)}{each.message} ({each.code}). {each.mend}"
            for each in errors
        ),
        *(_why(gate) for gate in readiness.gates if gate.status != EVALUATION_STATUS_PASSED),
    ]


def _why(gate: Gate) -> str:
    if gate.status == EVALUATION_STATUS_REGRESSED:
        return f"the test set {gate.test_set!r} shows a regression: citewell eval show {gate.evaluation_id}"
    return f"the test set {gate.test_set!r} has to pass first: citewell eval run {gate.test_set} --draft"


def _shown(target: Target, row: Row) -> Version:
    version = Version(version=row.number, retire_time=timestamp(row.retire_time), **target.named)
    version.MergeFrom(row.published)
    version.live = bool(target.live and target.live.number == row.number and not row.retire_time)
    return version


def _defined(version: Version, plan: Plan) -> Version:
    version.MergeFrom(
        Version(agent_definition=plan.agent) if plan.agent else Version(workflow_definition=plan.workflow)
    )
    pins = {
        ("Agent" if child.agent else "Workflow", child.name, plan.program.children[key].release.version)
        for key, child in plan.children.items()
    } | {("Metric", each.name, each.version) for each in plan.program.metrics.values()}
    version.pins.extend(
        Pin(kind=kind, name=name, version=number or None) for kind, name, number in sorted(pins)
    )
    return version
