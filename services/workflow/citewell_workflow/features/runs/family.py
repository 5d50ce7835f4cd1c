"""A run, its forks and their forks. They carry out one piece of work, so each must know of the others."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from sqlalchemy import ColumnElement, func, select, update

from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_workflow.tables import IS_PRESENT, runs


@dataclass(frozen=True)
class Family:
    root: UUID
    runs: Sequence[Row]  # oldest first

    @classmethod
    async def of(cls, database: Database, run: Row) -> Self:
        root = _root_of(run)
        return cls(
            root, await database.all(select(runs).where(_in_family(root)).order_by(runs.c.create_time))
        )

    @property
    def last_fork_number(self) -> int:
        return max((max(run.fork_number or 0, run.last_fork_number or 0) for run in self.runs), default=0)

    @property
    def is_whole(self) -> bool:
        """Say whether all of its runs are still stored, so that all of its writes are known."""
        return len(self.runs) > self.last_fork_number and not any(run.is_deleted for run in self.runs)

    async def note_fork(self, database: Database, number: int) -> None:
        """Record on each run that the fork was made, since the fork itself can expire."""
        latest = func.greatest(runs.c.last_fork_number, number)
        await database.execute(update(runs).where(_in_family(self.root)).values(last_fork_number=latest))


async def successors_of(database: Database, origins: Sequence[Row]) -> dict[UUID, list[str]]:
    """Return the ids of the runs that were forked from each run, oldest first."""
    successors: dict[UUID, list[str]] = defaultdict(list)
    if roots := {_root_of(run) for run in origins if run.last_fork_number}:
        forks = select(runs.c.state).where(runs.c.fork_root == any_of(roots), IS_PRESENT)
        for fork in await database.all(forks.order_by(runs.c.fork_number)):
            successors[UUID(fork.state.run.forked_from)].append(fork.state.run.id)
    return successors


def _root_of(run: Row) -> UUID:
    root: UUID = run.fork_root or run.id
    return root


def _in_family(root: UUID) -> ColumnElement[bool]:
    return (runs.c.id == root) | (runs.c.fork_root == root)
