from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Self
from uuid import UUID

from citewell_common.database.connection import Row
from citewell_common.internal.v1.journal_pb2 import NodeRecord, StepRecord, ToolRecord
from citewell_workflow.journal.due import Due
from citewell_workflow.tables import BUSY, OPEN, QUEUED, WAITING


@dataclass
class Step:
    """An entry in a run's journal. It does a piece of work, or is made of other steps."""

    number: int
    parent: int
    record: StepRecord
    status: str = QUEUED
    attempt: int = 0
    deciders: list[UUID] = field(default_factory=list)
    alarm: datetime | None = None

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(row.number, row.parent, row.record, row.status, row.attempt, row.deciders, row.alarm_time)

    @property
    def kind(self) -> str:
        return self.record.WhichOneof("kind") or ""

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def tally(self) -> NodeRecord | ToolRecord:
        """The record that says whose approval a sign-off still awaits, and who is barred from deciding."""
        return self.record.tool if self.kind == "tool" else self.record.node

    @property
    def has_work_due(self) -> bool:
        """Say whether the step needs an attempt, or has a timer."""
        return self.status in BUSY or self.alarm is not None

    @property
    def due(self) -> Due:
        if self.status in BUSY:
            return Due(self.number)
        return Due(self.number, seconds_until(self.alarm))

    def columns(self) -> tuple[object, ...]:
        record = self.record.SerializeToString(deterministic=True)
        deciders = ",".join(map(str, self.deciders))
        is_stranded = self.status == WAITING and self.record.approvals[-1].stranded
        stranded_in = self.record.stranded_workflow_id if is_stranded else None
        return self.number, self.parent, self.status, self.attempt, record, deciders, self.alarm, stranded_in


def from_now(seconds: float) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=seconds)


def seconds_until(time: datetime | None) -> float | None:
    return max((time - datetime.now(UTC)).total_seconds(), 0) if time else None
