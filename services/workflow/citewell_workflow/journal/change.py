"""A change to a run, built up in memory. The journal stores all of it or none."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import UUID

from sqlalchemy import ColumnElement, select

from citewell.v1.approvals_pb2 import APPROVAL_STATUS_PENDING, Approval
from citewell.v1.audit_pb2 import AuditEntry
from citewell.v1.runs_pb2 import RUN_STATUS_RUNNING, RUN_STATUS_WAITING, Run, RunEvent, RunStatus
from citewell.v1.sources_pb2 import Source
from citewell_common.database.connection import Database, Row
from citewell_common.internal.v1.journal_pb2 import RunState, StepRecord
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import CANCELLED, OPEN, READY, RUNNING, WAITING, steps


@dataclass
class Change:
    database: Database
    run_id: UUID
    workspace: UUID
    owner: UUID
    state: RunState
    events: list[RunEvent] = field(default_factory=list)
    audit: list[AuditEntry] = field(default_factory=list)
    _steps: dict[int, Step] = field(default_factory=dict)
    _as_stored: dict[int, tuple[object, ...]] = field(default_factory=dict)
    _readied: set[int] = field(default_factory=set)

    @property
    def run(self) -> Run:
        return self.state.run

    @property
    def has_ended(self) -> bool:
        return self.run.status not in (RUN_STATUS_RUNNING, RUN_STATUS_WAITING)

    @property
    def readied(self) -> list[int]:
        """The steps that this change has made ready."""
        return sorted(number for number in self._readied if self._steps[number].status == READY)

    @property
    def seconds_spent(self) -> float:
        age = datetime.now(UTC) - self.run.create_time.ToDatetime(UTC)
        return age.total_seconds() - self.state.seconds_waited

    def take_in(self, rows: Iterable[Row]) -> None:
        for row in (row for row in rows if row.number not in self._steps):
            self._steps[row.number] = step = Step.of(row)
            self._as_stored[row.number] = step.columns()

    def changed_steps(self) -> list[tuple[object, ...]]:
        now = ((number, step.columns()) for number, step in self._steps.items())
        return [columns for number, columns in now if columns != self._as_stored.get(number)]

    async def step(self, number: int) -> Step:
        if number not in self._steps:
            await self._load(steps.c.number == number)
        return self._steps[number]

    async def parts(self, parent: Step, since: int = 0) -> list[Step]:
        await self._load(steps.c.parent == parent.number, steps.c.number >= since)
        return [
            step
            for number, step in sorted(self._steps.items())
            if step.parent == parent.number and number >= since
        ]

    async def with_status(self, *statuses: str) -> list[Step]:
        await self._load(steps.c.status.in_(statuses))
        return [step for step in self._steps.values() if step.status in statuses]

    def add(self, parent: Step | None, record: StepRecord) -> Step:
        self.state.last_step += 1
        step = Step(self.state.last_step, parent.number if parent else 0, record)
        self._steps[step.number] = step
        return step

    def move(self, step: Step, status: str) -> None:
        self.state.busy_steps += _is_busy(step, status) - _is_busy(step, step.status)
        if step.status == WAITING:
            step.deciders = []
            others = [approval for approval in self.run.approvals if approval.step != step.number]
            del self.run.approvals[:]
            self.run.approvals.extend(others)
        step.status = status
        if status == READY:
            self._readied.add(step.number)
        if status in (READY, RUNNING, WAITING) and not step.record.HasField("start_time"):
            step.record.start_time.GetCurrentTime()
        if status not in OPEN:
            step.record.end_time.GetCurrentTime()

    def begin_attempt(self, step: Step) -> None:
        """From now on, earlier attempts at the step can't write."""
        step.attempt += 1
        self.move(step, RUNNING)

    def emit(self, step: Step | None, event: RunEvent) -> None:
        if step:
            event.step, event.attempt = step.number, step.attempt
        event.create_time.GetCurrentTime()
        self.events.append(event)

    def ask(self, step: Step, approval: Approval) -> None:
        """The step waits until a person decides."""
        approval.id = f"{step.number}.{len(step.record.approvals) + 1}"
        approval.run_id, approval.step, approval.status = self.run.id, step.number, APPROVAL_STATUS_PENDING
        approval.create_time.GetCurrentTime()
        self.move(step, WAITING)
        step.deciders = [self.owner]
        step.record.approvals.append(approval)
        self.run.approvals.append(approval)
        self.emit(step, RunEvent(approval_requested=approval))

    def number_sources(self, sources: Iterable[Source]) -> bool:
        """Gives each the number that it has throughout the run, and says whether any is new."""
        known = self.state.source_hashes
        numbers, before = {each: number for number, each in enumerate(known, 1)}, len(known)
        for source in sources:
            if source.source_hash not in numbers:
                known.append(source.source_hash)
                numbers[source.source_hash] = len(known)
            source.number = numbers[source.source_hash]
        return len(known) > before

    async def end(self, status: RunStatus.ValueType, *, all_steps_ended: bool = False) -> None:
        for step in [] if all_steps_ended else await self.with_status(*OPEN):
            self.move(step, CANCELLED)
        self.run.status = status
        self.run.end_time.GetCurrentTime()
        self.emit(None, RunEvent(run_finished=self.run))

    def settle(self) -> None:
        """A run waits when none of its steps can get on without a person."""
        is_stuck = bool(self.run.approvals) and not self.state.busy_steps
        if self.run.status == RUN_STATUS_RUNNING and is_stuck:
            self.run.status = RUN_STATUS_WAITING
            self.state.waiting_since.GetCurrentTime()
            self.emit(None, RunEvent(run_waiting=self.run))
        elif self.run.status == RUN_STATUS_WAITING and not is_stuck:
            self.run.status = RUN_STATUS_RUNNING
            self.state.seconds_waited += (
                datetime.now(UTC) - self.state.waiting_since.ToDatetime(UTC)
            ).total_seconds()

    async def _load(self, *conditions: ColumnElement[bool]) -> None:
        self.take_in(await self.database.all(select(steps).where(steps.c.run_id == self.run_id, *conditions)))


def _is_busy(step: Step, status: str) -> bool:
    """A step that is made of others runs with no attempt of its own."""
    return status == READY or (status == RUNNING and step.attempt > 0)
