"""A run's steps, loaded as they are needed."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import ColumnElement, select

from citewell_common.database.connection import Database, Row
from citewell_workflow.journal.step import Step
from citewell_workflow.tables import IS_DUE, OPEN, steps


class StepTree:
    def __init__(self, database: Database, run_id: UUID, stored_steps: int) -> None:
        self._database = database
        self._run_id = run_id
        self._stored_steps = stored_steps
        self._by_number: dict[int, Step] = {}
        self._by_parent: dict[int, list[Step]] = defaultdict(list)
        self._as_stored: dict[int, tuple[object, ...]] = {}

    def __getitem__(self, number: int) -> Step:
        """One that is at hand, as a loaded step's ancestors always are."""
        return self._by_number[number]

    def at_hand(self) -> list[Step]:
        return list(self._by_number.values())

    def insert(self, step: Step) -> None:
        self._by_number[step.number] = step
        self._by_parent[step.parent].append(step)

    def take_in(self, rows: Iterable[Row]) -> None:
        for row in (row for row in rows if row.number not in self._by_number):
            self.insert(step := Step.of(row))
            self._as_stored[row.number] = step.columns()

    def changed(self) -> list[tuple[object, ...]]:
        now = ((number, step.columns()) for number, step in self._by_number.items())
        return [columns for number, columns in now if columns != self._as_stored.get(number)]

    def ancestors(self, step: Step) -> list[Step]:
        """Nearest first."""
        line = []
        while step.parent:
            line.append(step := self[step.parent])
        return line

    async def get(self, *numbers: int) -> list[Step]:
        if missing := [number for number in numbers if number not in self._by_number]:
            await self._load(steps.c.number.in_(missing))
        return [self[number] for number in numbers]

    async def with_ancestors(self, number: int) -> Step:
        [step] = line = await self.get(number)
        while line[0].parent:
            line = await self.get(line[0].parent)
        return step

    async def parts(self, parent: Step, since: int = 0, *, only_open: bool = False) -> list[Step]:
        if max(parent.number, since) <= self._stored_steps:
            wanted = [steps.c.status.in_(OPEN)] if only_open else []
            await self._load(steps.c.parent == parent.number, steps.c.number >= since, *wanted)
        known = self._by_parent[parent.number]
        found = (step for step in known if step.number >= since and (step.is_open or not only_open))
        return sorted(found, key=lambda step: step.number)

    async def with_status(self, *statuses: str) -> list[Step]:
        await self._load(steps.c.status.in_(statuses))
        return [step for step in self._by_number.values() if step.status in statuses]

    async def with_work_due(self) -> list[Step]:
        await self._load(IS_DUE)
        return [step for step in self._by_number.values() if step.has_work_due]

    async def _load(self, *conditions: ColumnElement[bool]) -> None:
        if self._stored_steps:
            self.take_in(
                await self._database.all(select(steps).where(steps.c.run_id == self._run_id, *conditions))
            )
