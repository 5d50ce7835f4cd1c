"""Finds the live versions that use a resource. Those whose drafts use it too are found in their stores."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import true

from citewell.errors import NotFound
from citewell.v1.dependents_pb2 import Dependent
from citewell_common.database.connection import Row
from citewell_common.resources.dependents import Dependency
from citewell_common.resources.table import of_kind, resources
from citewell_workflow.features.planning.targets import Targets
from citewell_workflow.features.workflows.store import Workflows
from citewell_workflow.graphs.plan import Plan
from citewell_workflow.journal.programs import Programs


@dataclass(frozen=True)
class _Draft:
    is_dependent: bool
    is_visible: bool


@dataclass(frozen=True)
class LiveDependents:
    targets: Targets
    programs: Programs
    workflows: Workflows

    async def find(self, dependency: Dependency) -> AsyncIterator[tuple[Dependent, bool]]:
        for version in await self.targets.live_versions(dependency.caller, true()):
            plan = await self.programs.plan(str(version.program_id))
            # A version goes on running the versions that it pins, whatever is published after them.
            if not await dependency.is_named_in(*(each.program for each in plan.with_all_it_pins())):
                continue
            if plan.agent:
                draft = await self._agent_draft(dependency, version, plan)
            else:
                draft = await self._workflow_draft(dependency, version)
            if draft and not draft.is_dependent:
                kind = "Agent" if plan.agent else "Workflow"
                yield Dependent(kind=kind, name=plan.name, version=version.number), draft.is_visible

    async def _workflow_draft(self, dependency: Dependency, version: Row) -> _Draft | None:
        caller = dependency.caller
        query = of_kind(self.workflows.kind, caller.workspace).where(resources.c.id == version.resource_id)
        row = await self.targets.database.first(
            query.add_columns(self.workflows.visible_to(caller).label("visible"))
        )
        if row is None:
            return None
        is_dependent = dependency.is_granted(row) or await dependency.is_named_in(self.workflows.spec_of(row))
        return _Draft(is_dependent, is_visible=row.visible)

    async def _agent_draft(self, dependency: Dependency, version: Row, plan: Plan) -> _Draft | None:
        """Return nothing for a deleted agent, whose versions are kept.

        An agent that is hidden from the caller is looked up with its owner's rights, only to be counted.
        """
        for lender_id in ("", plan.program.lender_id):
            with suppress(NotFound):
                target = await self.targets.agent(dependency.caller, plan.name, lender_id)
                if target.agent and target.id == version.resource_id:
                    return _Draft(await dependency.is_named_in(target.agent), is_visible=not lender_id)
        return None
