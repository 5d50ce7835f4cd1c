"""What a model is offered in a run."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from citewell.errors import FailedPrecondition, NotFound
from citewell.v1.agents_pb2 import Agent
from citewell.v1.tools_pb2 import APPROVAL_POLICY_NONE, ToolFunction
from citewell.values import packed, unpacked
from citewell_agent.tools.builtin.catalogue import Builtins
from citewell_agent.tools.builtin.hosted import RUN_PYTHON
from citewell_agent.tools.names import function_names
from citewell_agent.tools.parameters import parameters_from
from citewell_agent.tools.remote.access import NeedsAuthorization, Operation
from citewell_agent.tools.remote.openapi import MAX_OPERATIONS
from citewell_agent.tools.remote.tools import RemoteTools
from citewell_agent.tools.store import Tools, hash_of
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.internal.v1.calls_pb2 import Function, TransientFailure
from citewell_common.internal.v1.steps_pb2 import Task, ToolTrust, WorkflowOffer
from citewell_common.resources.table import name_key, named
from citewell_common.text import EVENT_CHARACTERS, cut, printable
from citewell_common.transient import as_transient_failure
from citewell_common.web import CallFailure

_MAX_DESCRIPTION_CHARACTERS = 4000


@dataclass(frozen=True)
class Offer:
    functions: list[Function]
    left_out: list[str]  # why, for each tool that can't be used
    outages: list[TransientFailure]  # those of the causes that may pass


@dataclass(frozen=True)
class Offers:
    builtins: Builtins
    remote: RemoteTools

    async def for_task(self, caller: Caller, task: Task, declined: Collection[str]) -> Offer:
        """Raises `NeedsAuthorization` if there is someone to ask."""
        unattended = task.HasField("unattended")
        allowed = set(map(name_key, task.unattended.tools if unattended else task.agent.tools))
        usable = [name for name in dict.fromkeys(map(name_key, task.agent.tools)) if name in allowed]
        left_out: list[str] = []
        outages: list[TransientFailure] = []

        async def functions_of(name: str) -> list[Function]:
            try:
                return await self._functions(
                    caller, await self.remote.find(caller, name, task.lender_id), task.workflows
                )
            except NeedsAuthorization as need:
                if not unattended and need.tool not in declined:
                    raise
                left_out.append(f"tool {need.tool!r} is not authorized")
            except (NotFound, CallFailure) as error:
                left_out.append(cut(str(error), EVENT_CHARACTERS))
                if outage := as_transient_failure(error):
                    outages.append(outage)
            return []

        listed = await asyncio.gather(
            *(functions_of(name) for name in usable if name not in self.builtins.by_name)
        )
        functions = self._named([function for some in listed for function in some])
        functions[:0] = [each.function for each in await self.builtins.for_task(caller, task, usable)]
        if unattended:
            for function in functions:
                function.approval = APPROVAL_POLICY_NONE
        if len(functions) > MAX_OPERATIONS:
            raise FailedPrecondition(
                f"the agent's tools have {len(functions)} functions, and a model takes {MAX_OPERATIONS}; "
                "name fewer in their `operations`"
            )
        return Offer(functions, left_out, outages)

    async def of_tool(self, caller: Caller, name: str, lender_id: str = "") -> list[Function]:
        return self._named(await self._functions(caller, await self.remote.find(caller, name, lender_id), ()))

    async def workflows_for(self, caller: Caller, agent: Agent) -> list[WorkflowOffer]:
        """Only the workflow service can say what they take."""
        names = [name for name in agent.tools if name_key(name) not in self.builtins.by_name]
        rows = await self.remote.database.all(named(Tools.kind, caller.workspace, names)) if names else []
        return [
            WorkflowOffer(
                tool_id=str(row.id), workflow=row.spec["workflow"]["name"], lender_id=str(row.owner_id)
            )
            for row in sorted(rows, key=lambda row: row.name_key)
            if "workflow" in row.spec
        ]

    async def trust_in(self, caller: Caller, names: Sequence[str]) -> dict[str, ToolTrust]:
        rows = await self.remote.database.all(named(Tools.kind, caller.workspace, names))
        tools = {row.name_key: self.remote.store.spec_of(row) for row in rows}
        known = {
            key: ToolTrust(read_only=each.read_only, approval=each.approval) for key, each in tools.items()
        } | {
            key: ToolTrust(
                read_only=each.read_only or each is RUN_PYTHON, approval=each.approval, built_in=True
            )
            for key, each in self.builtins.by_name.items()
        }
        return {name: known[name_key(name)] for name in names if name_key(name) in known}

    async def _functions(
        self, caller: Caller, row: Row, workflows: Sequence[WorkflowOffer]
    ) -> list[Function]:
        tool = self.remote.store.spec_of(row)
        pinned = next((each for each in workflows if each.tool_id == str(row.id)), WorkflowOffer())
        if pinned.problem:
            raise CallFailure(f"tool {row.name!r} can't be used: {pinned.problem}")
        if tool.HasField("workflow"):
            parameters = parameters_from(unpacked(pinned.parameters))
            operations: Sequence[Operation] = [
                Operation(row.name, tool.description or pinned.description, parameters, False)
            ]
        else:
            operations = await self.remote.operations(caller, row)
        return [
            Function(
                offer=ToolFunction(
                    description=cut(printable(operation.description), _MAX_DESCRIPTION_CHARACTERS),
                    parameters=packed(operation.parameters),
                ),
                tool=row.name,
                tool_id=str(row.id),
                tool_hash=hash_of(row),
                operation=operation.name,
                program_id=pinned.program_id,
                release=pinned.release if pinned.program_id else None,
                approval=tool.approval,
                read_only=tool.read_only or operation.read_only,
                repeatable=tool.read_only or operation.read_only or tool.idempotent,
            )
            for operation in operations
        ]

    def _named(self, functions: Sequence[Function]) -> list[Function]:
        names = function_names(
            [(each.tool, each.operation) for each in functions], self.builtins.by_name.keys()
        )
        for function, name in zip(functions, names, strict=True):
            function.offer.name = name
        return list(functions)
