"""Workflows and agents as they are run. A program never changes."""

import hashlib
import json
from uuid import UUID, uuid5

from async_lru import alru_cache
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from citewell.codec import to_json
from citewell_common.database.connection import Database
from citewell_common.internal.v1.journal_pb2 import Program
from citewell_workflow.graphs.plan import Plan
from citewell_workflow.tables import programs


class Programs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.plan = alru_cache(maxsize=256)(self._load)

    async def store(self, workspace: UUID, program: Program) -> Plan:
        """Fills in its hash."""
        definition = to_json(
            program.agent.agent if program.HasField("agent") else program.workflow, sparse=True
        )
        essence = (
            {field: value for field, value in definition.items() if field not in ("name", "description")},
            {
                key: (await self.plan(each.program_id)).program.graph_hash
                for key, each in program.children.items()
            },
            {key: metric.version for key, metric in program.metrics.items()},
        )
        program.graph_hash = hashlib.sha256(json.dumps(essence, sort_keys=True).encode()).hexdigest()
        content = hashlib.sha256(program.SerializeToString(deterministic=True)).hexdigest()
        program_id = uuid5(UUID(program.resource_id), content)
        row = insert(programs).values(id=program_id, workspace_id=workspace, program=program)
        await self._database.execute(row.on_conflict_do_nothing())
        return await self.plan(str(program_id))

    async def _load(self, program_id: str) -> Plan:
        [row] = await self._database.all(select(programs).where(programs.c.id == UUID(program_id)))
        children = {key: await self.plan(each.program_id) for key, each in row.program.children.items()}
        return Plan(program_id, row.program, children)
