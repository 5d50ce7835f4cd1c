"""A change to a run, built up in memory. The journal stores all of it or none."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from uuid import UUID, uuid4

from citewell.v1.audit_pb2 import AuditEntry
from citewell.v1.runs_pb2 import (
    RUN_STATUS_RUNNING,
    RUN_STATUS_WAITING,
    Run,
    RunEvent,
    RunStatus,
    StepCancelled,
    StepFailed,
    Usage,
)
from citewell_common.auth.caller import VISITOR
from citewell_common.database.connection import Database
from citewell_common.internal.v1.identity_pb2 import Record, Spending
from citewell_common.internal.v1.journal_pb2 import Notification, RunState, StepRecord
from citewell_common.usage import add_usage
from citewell_workflow.journal.addressing import addressed
from citewell_workflow.journal.audiences import hide_sources, hide_tool_results
from citewell_workflow.journal.due import ROOT_STEP, Due
from citewell_workflow.journal.entries import Entries
from citewell_workflow.journal.step import Step
from citewell_workflow.journal.tree import StepTree
from citewell_workflow.tables import BUSY, CANCELLED, OPEN, QUEUED, READY, RUNNING, WAITING

_STRETCH_SECONDS = 0.05  # of nodes in one change, after which the next waits for a turn of its own
_TURNS_BETWEEN_BREATHS = 50

log = logging.getLogger(__name__)


class Change:
    def __init__(self, database: Database, workspace: UUID, owner: UUID, state: RunState) -> None:
        self.run_id = UUID(state.run.id)
        self.workspace = workspace
        self.owner = owner
        self.state = state
        self.steps = StepTree(database, self.run_id, state.last_step)
        self.entries = Entries(database, self.run_id, state.last_step)
        self.events: list[RunEvent] = []
        self.outbox: list[Record] = []
        self.notifications: list[Notification] = []
        self.ended_sessions: list[str] = []
        self.had_ended_sessions = False  # as it was stored
        self.was_unsignalled = False  # the run's workflow may not have heard of an earlier change
        self.unsignalled_time: datetime | None = None  # set if the run's workflow must be told of the change
        self.is_replay = False
        self._agenda: deque[Callable[[], Awaitable[None]]] = deque()
        self._rescheduled: set[int] = set()
        self._stretch_began = 0.0

    @property
    def run(self) -> Run:
        return self.state.run

    @property
    def has_ended(self) -> bool:
        return self.run.status not in (RUN_STATUS_RUNNING, RUN_STATUS_WAITING)

    @property
    def due(self) -> list[Due]:
        """Return what this change means for the run's workflow."""
        if self.has_ended:
            return [Due(ROOT_STEP, None)]
        changed = (self.steps[number] for number in sorted(self._rescheduled))
        return [step.due for step in changed if step.has_work_due or not step.is_open]

    @property
    def has_sessions_to_close(self) -> bool:
        return self.had_ended_sessions or bool(self.ended_sessions)

    @property
    def seconds_spent(self) -> float:
        age = datetime.now(UTC) - self.run.create_time.ToDatetime(UTC)
        return age.total_seconds() - self.state.seconds_waited

    def has_time(self) -> bool:
        self._stretch_began = self._stretch_began or time.monotonic()
        return not self.is_replay and time.monotonic() < self._stretch_began + _STRETCH_SECONDS

    def tick(self) -> int:
        self.state.last_tick += 1
        return self.state.last_tick

    def later(self, consequence: Callable[[], Awaitable[None]]) -> None:
        """Within this change. A long chain of steps would overflow the stack if each called the next."""
        self._agenda.append(consequence)

    async def catch_up(self) -> None:
        turns = 0
        while self._agenda:
            await self._agenda.popleft()()
            if not (turns := turns + 1) % _TURNS_BETWEEN_BREATHS:
                await asyncio.sleep(0)

    def add(self, parent: Step | None, record: StepRecord) -> Step:
        self.state.last_step += 1
        self.steps.insert(step := Step(self.state.last_step, parent.number if parent else 0, record))
        return step

    def move(self, step: Step, status: str, alarm: datetime | None = None) -> None:
        self.state.busy_steps += (status in BUSY) - (step.status in BUSY)
        if step.status == WAITING:
            others = [approval for approval in self.run.approvals if approval.step != step.number]
            del self.run.approvals[:]
            self.run.approvals.extend(others)
        stops_attempt = status == CANCELLED and step.status in BUSY
        if status == READY or alarm or step.alarm or stops_attempt:
            self._rescheduled.add(step.number)
        elif status == RUNNING:
            self._rescheduled.discard(step.number)
        if step.status == QUEUED and status != CANCELLED:
            step.record.start_time.GetCurrentTime()
        step.status, step.alarm = status, alarm
        if status not in OPEN:
            step.record.end_time.GetCurrentTime()
            step.record.end_tick = self.tick()

    def begin_attempt(self, step: Step) -> None:
        """From now on, earlier attempts at the step can't write."""
        step.attempt += 1
        self.move(step, RUNNING)

    def emit(self, step: Step | None, event: RunEvent) -> None:
        if step:
            event.step, event.attempt = step.number, step.attempt
            if step.record.HasField("node"):
                event.node = step.record.node.id
        self._withhold_cause(event.step_failed)
        event.create_time.GetCurrentTime()
        self.events.append(event)

    def spend(self, step: Step, model: str, usage: Usage) -> None:
        line = self.steps.ancestors(step)
        agents = [each.record.agent for each in line if each.kind == "agent"]
        budgeted = (each.record.graph for each in line if each.record.graph.HasField("budget"))
        for total in (
            step.record.usage,
            *(each.spent for each in agents),
            *(each.spent for each in budgeted),
            self.run.usage,
        ):
            add_usage(total, usage)
        if model:
            names = (name for agent in agents if (name := agent.task.agent.name))
            spending = Spending(
                principal_id=str(self.owner), model=model, usage=usage, workflow=self.run.workflow
            )
            spending.agent = next(names, self.run.agent)
            spending.time.GetCurrentTime()
            self.outbox.append(Record(id=str(uuid4()), workspace_id=str(self.workspace), spending=spending))

    def audit(self, entry: AuditEntry) -> None:
        self.outbox.append(Record(id=entry.id, workspace_id=str(self.workspace), audit=entry))

    def notify(self, recipients: Iterable[str], notification: Notification) -> None:
        self.notifications += addressed(notification, recipients)

    def cancel(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self.move(step, CANCELLED)
            if step.kind in ("code", "node"):
                self.emit(step, RunEvent(step_cancelled=StepCancelled()))

    def end_session(self, cause: str) -> None:
        """Of the run's sandbox, if it has one."""
        if (sandbox := self.state.sandbox).session:
            self.ended_sessions.append(sandbox.session)
            sandbox.session, sandbox.loss = "", cause

    def end(self, status: RunStatus.ValueType) -> None:
        self.end_session("the run ended")
        self.run.status = status
        self._withhold_cause(self.run)
        if self.run.owner.startswith(VISITOR):
            hide_tool_results(self.run)
        self.run.end_time.GetCurrentTime()
        self.emit(None, RunEvent(run_finished=self.run))
        if self.state.notify:
            finished = Notification(type="run.finished", run=self.run)
            hide_sources(finished.run)
            self.notify(self.state.notify, finished)

    def settle(self) -> None:
        """A run waits when it has asked a person, and no step is at work."""
        is_stuck = bool(self.run.approvals) and not self.state.busy_steps
        if self.run.status == RUN_STATUS_WAITING:
            waited = datetime.now(UTC) - self.state.waiting_since.ToDatetime(UTC)
            self.state.seconds_waited += waited.total_seconds()
            self.run.status = RUN_STATUS_RUNNING
        if self.run.status == RUN_STATUS_RUNNING and is_stuck:
            self.run.status = RUN_STATUS_WAITING
            self.state.waiting_since.GetCurrentTime()
            self.emit(None, RunEvent(run_waiting=self.run))

    def _withhold_cause(self, failed: Run | StepFailed) -> None:
        """From a widget's visitor, since it may name a private address or quote a provider."""
        if failed.error and self.run.owner.startswith(VISITOR):
            log.warning("run %s of a visitor: %s", self.run_id, failed.error)
            failed.error = "the cause is in the workflow service's log"
