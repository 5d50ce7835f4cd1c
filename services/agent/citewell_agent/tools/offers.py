"""What a model is offered in a run."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from citewell.errors import FailedPrecondition, NotFound
from citewell.v1.tools_pb2 import APPROVAL_POLICY_NONE, ToolFunction
from citewell.values import packed
from citewell_agent.tools.builtin.catalogue import Builtins
from citewell_agent.tools.names import function_names
from citewell_agent.tools.remote.access import NeedsAuthorization, ToolFailure
from citewell_agent.tools.remote.openapi import MAX_OPERATIONS
from citewell_agent.tools.remote.tools import RemoteTools
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.internal.v1.calls_pb2 import Function
from citewell_common.internal.v1.steps_pb2 import Task
from citewell_common.resources.table import name_key
from citewell_common.text import EVENT_CHARACTERS, cut, printable

_MAX_DESCRIPTION_CHARACTERS = 4000


@dataclass(frozen=True)
class Offer:
    functions: list[Function]
    left_out: list[str]  # why, for each tool that can't be used


@dataclass(frozen=True)
class Offers:
    builtins: Builtins
    remote: RemoteTools

    async def for_task(self, caller: Caller, task: Task, declined: Collection[str]) -> Offer:
        """Raises `NeedsAuthorization` if there is someone to ask."""
        unattended = task.HasField("unattended")
        allowed = set(map(name_key, task.unattended.tools if unattended else task.agent.tools))
        named = [name for name in dict.fromkeys(map(name_key, task.agent.tools)) if name in allowed]
        left_out: list[str] = []

        async def functions_of(name: str) -> list[Function]:
            try:
                return await self._functions(caller, await self.remote.find(caller, name, task.lender_id))
            except NeedsAuthorization as need:
                if not unattended and need.tool not in declined:
                    raise
                left_out.append(f"tool {need.tool!r} is not authorized")
            except (NotFound, ToolFailure) as error:
                left_out.append(cut(str(error), EVENT_CHARACTERS))
            return []

        listed = await asyncio.gather(
            *(functions_of(name) for name in named if name not in self.builtins.by_name)
        )
        functions = self._named([function for some in listed for function in some])
        if unattended:
            for function in functions:
                function.approval = APPROVAL_POLICY_NONE
        functions[:0] = [each.function for each in self.builtins.for_task(task, named)]
        if len(functions) > MAX_OPERATIONS:
            raise FailedPrecondition(
                f"the agent's tools have {len(functions)} functions, and a model takes {MAX_OPERATIONS}; "
                "name fewer in their `operations`"
            )
        return Offer(functions, left_out)

    async def of_tool(self, caller: Caller, name: str) -> list[ToolFunction]:
        functions = await self._functions(caller, await self.remote.find(caller, name))
        return [function.offer for function in self._named(functions)]

    async def _functions(self, caller: Caller, row: Row) -> list[Function]:
        tool = self.remote.store.spec_of(row)
        return [
            Function(
                offer=ToolFunction(
                    description=cut(printable(operation.description), _MAX_DESCRIPTION_CHARACTERS),
                    parameters=packed(operation.parameters),
                ),
                tool=row.name,
                tool_id=str(row.id),
                operation=operation.name,
                approval=tool.approval,
                read_only=tool.read_only or operation.read_only,
                repeatable=tool.read_only or operation.read_only or tool.idempotent,
            )
            for operation in await self.remote.operations(caller, row)
        ]

    def _named(self, functions: Sequence[Function]) -> list[Function]:
        names = function_names(
            [(each.tool, each.operation) for each in functions], self.builtins.by_name.keys()
        )
        for function, name in zip(functions, names, strict=True):
            function.offer.name = name
        return list(functions)
