"""A run's named values. Each write is a row of its own, so every earlier value can still be read."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select, text

from citewell_common.database.connection import Database
from citewell_workflow.tables import entries

# A scope of the state has the number of the step that it belongs to. These are the run's own.
SOURCES, RECORDINGS, ARTIFACTS, PLACED, ORIGINS = 0, -1, -2, -3, -4
CHECKED = -5
UNSAVED = ""  # the name of a result that has no `save_as`
NOW = 2**31 - 1

_LATEST = text("""
    SELECT wanted.scope, wanted.name, (
        SELECT value FROM entries
        WHERE run_id = :run AND scope = wanted.scope AND name = wanted.name AND tick <= :tick
        ORDER BY tick DESC LIMIT 1
    )
    FROM unnest(CAST(:scopes AS int[]), CAST(:names AS text[])) AS wanted (scope, name)
""")


class Entry(NamedTuple):
    scope: int
    name: str
    tick: int
    step: int
    value: bytes


class Entries:
    def __init__(self, database: Database, run_id: UUID, stored_steps: int, as_of: int = NOW) -> None:
        self._database = database
        self._run_id = run_id
        self._stored_steps = stored_steps
        self._as_of = as_of
        self._known: dict[int, dict[str, bytes | None]] = {}
        self.added: list[Entry] = []

    def as_of(self, tick: int) -> "Entries":
        """Of what is stored."""
        return Entries(self._database, self._run_id, self._stored_steps, tick)

    def put(self, entry: Entry) -> None:
        self.added.append(entry)
        self._known.setdefault(entry.scope, {})[entry.name] = entry.value

    async def get(self, scopes: Sequence[int], names: Collection[str] | None) -> dict[str, bytes]:
        """Each from the first scope that has it. With no names, all."""
        stored = [scope for scope in scopes if self._stored_steps and scope <= self._stored_steps]
        if names is None:
            names = await self._names(scopes, stored)
        wanted = [
            (scope, name) for scope in stored for name in names if name not in self._known.get(scope, ())
        ]
        if wanted:
            places = {"scopes": [scope for scope, _ in wanted], "names": [name for _, name in wanted]}
            for scope, name, value in await self._database.all(
                _LATEST, {"run": self._run_id, "tick": self._as_of, **places}
            ):
                self._known.setdefault(scope, {})[name] = value
        return {
            name: value
            for scope in reversed(scopes)
            for name in names
            if (value := self._known.get(scope, {}).get(name)) is not None
        }

    async def _names(self, scopes: Sequence[int], stored: list[int]) -> list[str]:
        names = {name for scope in scopes for name in self._known.get(scope, ())}
        if stored:
            query = select(entries.c.name).where(
                entries.c.run_id == self._run_id, entries.c.scope.in_(stored)
            )
            names.update(row.name for row in await self._database.all(query.distinct()))
        return sorted(names - {UNSAVED})
