"""A stored run, read whole, as recordings for a fork or replay."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlalchemy import select

from citewell.errors import FailedPrecondition
from citewell.v1.approvals_pb2 import Approval
from citewell_common.database.connection import Database, Row
from citewell_common.filters import FILTER_FIELDS
from citewell_common.internal.v1.journal_pb2 import AgentRecord, Recording, RunState, StepRecord
from citewell_common.resources.changes import only
from citewell_workflow.engine.core.effects import idempotency_key
from citewell_workflow.engine.nodes.table import NODE_TYPES
from citewell_workflow.engine.visits.types import Effect
from citewell_workflow.journal.change import Change
from citewell_workflow.journal.entries import RECORDINGS, SOURCES, Entry
from citewell_workflow.journal.involvement import is_input
from citewell_workflow.journal.recordings import key_of, place_name
from citewell_workflow.journal.state import as_object
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import SUCCEEDED, entries, steps


class Turn(NamedTuple):
    """One of a step's parts: the nth of those that are alike."""

    key: str
    occurrence: int


# The way from a run's first step to another. Steps that stand for each other in a run and its fork share it.
Place = tuple[Turn, ...]


def comes_from_outside(step: Step) -> bool:
    return step.kind in ("model", "tool") or isinstance(NODE_TYPES.get(step.record.node.kind), Effect)


@dataclass(frozen=True)
class Past:
    state: RunState
    steps: dict[int, Step]
    parts: dict[int, list[Step]]  # by parent; of a node, only those of its last attempt
    written: dict[int, list[Entry]]  # by step, oldest first

    @classmethod
    async def of(cls, database: Database, run: Row) -> Self:
        # An open run still holds the text, and a fork of it would not know to remove it.
        if run.state.run.redacted or (run.deleted_sources and not run.end_time):
            raise FailedPrecondition(
                "a document that the run used has been deleted, so its steps can't be reused; start a new run"
            )
        past = await cls.outline(database, run)
        kept = select(*(entries.c[name] for name in Entry._fields)).where(
            entries.c.run_id == run.id, entries.c.scope >= SOURCES
        )
        for row in await database.all(kept.order_by(entries.c.tick)):
            past.written[row.step].append(Entry(*row))
        return past

    @classmethod
    async def outline(cls, database: Database, run: Row) -> Self:
        """Read the run's steps, without what they wrote to the state."""
        past = cls(run.state, {}, defaultdict(list), defaultdict(list))
        for row in await database.all(select(steps).where(steps.c.run_id == run.id).order_by(steps.c.number)):
            past.steps[row.number] = step = Step.of(row)
            if not step.parent or step.number >= past.steps[step.parent].record.node.first_part:
                past.parts[step.parent].append(step)
        return past

    def places(self) -> dict[int, Place]:
        """Return each step's place, by its number."""
        places: dict[int, Place] = {0: ()}
        seen: Counter[tuple[int, str]] = Counter()
        for step in self.walk(lambda _: True):
            key = key_of(step.record)
            places[step.number] = (*places[step.parent], Turn(key, seen[step.parent, key]))
            seen[step.parent, key] += 1
        return places

    def first_step(self, run_id: str) -> StepRecord:
        """As it was before it started, and outside any conversation."""
        root = self.steps[1].record
        if root.HasField("agent"):
            first = StepRecord(agent=AgentRecord(task=root.agent.task))
        else:
            first = StepRecord(graph=only(root.graph, ["program_id", "release", "chat"]))
            first.graph.inputs.text = as_object({entry.name: entry.value for entry in self.written[1]})
        task = first.agent.task if root.HasField("agent") else first.graph.chat
        task.run_id = run_id
        task.ClearField("conversation_id")
        return first

    def inherited(self) -> RunState:
        state: RunState = only(
            self.state, ["facts", "unattended", "last_source", "calculations", "attached", "needs_check"]
        )
        state.run.CopyFrom(only(self.state.run, [*FILTER_FIELDS, "time_zone"]))
        state.has_recordings = True
        state.sandbox.store = self.state.sandbox.store
        return state

    def walk(self, enters: Callable[[Step], bool], parent: int = 0) -> Iterator[Step]:
        for step in self.parts.get(parent, ()):
            yield step
            if enters(step):
                yield from self.walk(enters, step.number)

    def recording(self, step: Step) -> Recording:
        recording = Recording(number=step.number, record=step.record)
        recording.record.ClearField("agent")
        if step.kind == "graph":
            recording.record.graph.CopyFrom(only(step.record.graph, ["job"]))
        if self.state.sandbox.store and comes_from_outside(step):
            for part in sorted(self.walk(lambda _: True, step.number), key=lambda part: part.record.end_tick):
                recording.record.traces.extend(part.record.traces)
        if step.record.node.kind == "agent":
            recording.record.approvals.extend(self._inputs_in(step))
        if step.status != SUCCEEDED:
            recording.idempotency_key = idempotency_key(self.state.run.id, step)
            for call in self.parts.get(step.number, [])[-1:] if step.record.node.kind == "tool" else ():
                recording.record.effect.began = call.record.effect.began  # even if its arguments are mended
        elif comes_from_outside(step):
            recording.record.ClearField("effect")
            for entry in self.written.get(step.number, [])[-1:]:
                if entry.tick > step.record.node.begin_tick:
                    recording.value.text = entry.value.decode()
        return recording

    def _inputs_in(self, node: Step) -> Iterator[Approval]:
        """Yield what people told an agent. A fork reuses the agent's answer without the steps that asked."""
        for part in self.walk(lambda _: True, node.number):
            for approval in part.record.approvals:
                if is_input(part, approval):
                    yield only(approval, ["id", "kind", "status", "decider", "comment", "fields"])

    def hand_to(self, change: Change, recordings: dict[int, Recording]) -> None:
        for entry in self.written[0]:
            change.entries.put(entry)
        seen: Counter[tuple[int, str]] = Counter()
        for number in sorted(recordings):
            alike = self.steps[number].parent, key_of(self.steps[number].record)
            change.entries.put(
                Entry(
                    RECORDINGS, place_name(*alike, seen[alike]), 0, 0, recordings[number].SerializeToString()
                )
            )
            seen[alike] += 1
