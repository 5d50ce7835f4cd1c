from dataclasses import dataclass, field
from typing import Self
from uuid import UUID

from citewell_common.database.connection import Row
from citewell_common.internal.v1.journal_pb2 import StepRecord
from citewell_workflow.tables import OPEN, QUEUED


@dataclass
class Step:
    """An entry in a run's journal. It either does one piece of work, or is made of other steps."""

    number: int
    parent: int
    record: StepRecord
    status: str = QUEUED
    attempt: int = 0
    deciders: list[UUID] = field(default_factory=list)

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(row.number, row.parent, row.record, row.status, row.attempt, row.deciders)

    @property
    def kind(self) -> str:
        return self.record.WhichOneof("kind") or ""

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    def columns(self) -> tuple[object, ...]:
        record = self.record.SerializeToString(deterministic=True)
        return self.number, self.parent, self.status, self.attempt, record, ",".join(map(str, self.deciders))
