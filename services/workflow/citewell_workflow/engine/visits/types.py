"""What a type of node can define. Its formulas, keys and references are marked in its proto."""

import math
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from citewell.errors import FailedPrecondition
from citewell.v1.approvals_pb2 import Approval
from citewell_workflow.engine.core.attempt import Attempt
from citewell_workflow.engine.visits.visit import Visit, result_of
from citewell_workflow.graphs.plan import Body
from citewell_workflow.journal.rehearsal import note_unrecorded
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import READY

S = TypeVar("S")

Then = Callable[[Visit], Awaitable[None]]


@dataclass(frozen=True)
class Work:
    attempt: Attempt
    visit: Visit  # as the attempt found it, and only to be read


class NodeType(Generic[S]):
    """But for `perform`, its methods describe a change to the run. An error from them fails the node."""

    counts: ClassVar = True  # towards `max_steps`
    works: ClassVar = True  # as opposed to waiting, which `max_parallel` doesn't limit
    is_timed: ClassVar = True  # `timeout_seconds` fails it
    is_recorded: ClassVar = False  # in an evaluation, a recording answers for it
    max_timeout_seconds: ClassVar[float] = math.inf
    optional_exits: ClassVar[Sequence[str]] = ("error",)

    def exits(self, spec: S) -> Sequence[str]:
        """Those that need an edge. Most nodes have one, with no name."""
        return [""]

    def all_exits(self, spec: S) -> list[str]:
        return [*self.exits(spec), *self.optional_exits]

    def problems(self, spec: S, body: Body) -> Iterable[str]:
        return ()

    async def begin(self, visit: Visit, spec: S) -> None:
        """Each attempt's start. It finishes the node, starts a part, waits, or has it performed."""
        await visit.finish()

    async def rehearse(self, visit: Visit, spec: S) -> None:
        """In place of `begin`, in an evaluation that has no recording for the node."""
        if self.is_recorded:
            raise FailedPrecondition(note_unrecorded(visit.change, f"the node {visit.node.id!r}"))
        await self.begin(visit, spec)

    async def perform(self, work: Work, spec: S) -> Then | None:
        """Reaches outside, and gives what follows from that, unless it has had to ask a person first."""
        raise NotImplementedError

    async def part_ended(self, visit: Visit, spec: S, part: Step) -> None:
        await (visit.fail_like(part) if part.record.outcome.failed else visit.finish(result_of(part)))

    async def decided(self, visit: Visit, spec: S, approval: Approval) -> None:
        raise NotImplementedError

    async def alarm(self, visit: Visit, spec: S) -> None:
        raise NotImplementedError


class Effect(NodeType[S]):
    """A type whose result comes from outside the state. A fork or replay takes that from the recording."""

    async def request(self, visit: Visit, spec: S) -> Any:
        """All that it takes from the state, as JSON. It is stored, and is the same for each attempt."""
        raise NotImplementedError

    async def begin(self, visit: Visit, spec: S) -> None:
        visit.change.move(visit.step, READY)
