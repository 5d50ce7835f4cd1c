"""Links each fork to the run that its family began with."""

import json
from uuid import UUID

from alembic import op
from sqlalchemy import text

from citewell_common.internal.v1.journal_pb2 import RunState

revision = "workflow_0002"
down_revision = "workflow_0001"

_COLUMNS = """
    ALTER TABLE runs
        ADD COLUMN fork_root uuid,
        ADD COLUMN fork_number integer,
        ADD COLUMN last_fork_number integer
"""
# These bytes start the field `forked_from` with an id in it, so few other runs have to be decoded.
_LIKELY_FORKS = r"SELECT id FROM runs WHERE position('\x9a0124'::bytea IN state) > 0 ORDER BY create_time"
_NUMBER = """
    UPDATE runs SET fork_root = :root, fork_number = (SELECT count(*) + 1 FROM runs WHERE fork_root = :root)
    WHERE id = :id
"""
_COUNT = """
    UPDATE runs SET last_fork_number = (SELECT count(*) FROM runs WHERE fork_root = :root)
    WHERE id = :root OR fork_root = :root
"""


def upgrade() -> None:
    op.execute(_COLUMNS)
    op.execute(
        "CREATE UNIQUE INDEX runs_by_fork_root ON runs (fork_root, fork_number) WHERE fork_root IS NOT NULL"
    )
    connection = op.get_bind()
    for run_id in connection.scalars(text(_LIKELY_FORKS)).all():
        stored = connection.scalar(text("SELECT state FROM runs WHERE id = :id"), {"id": run_id})
        state = RunState.FromString(stored)
        if state.run.forked_from:
            root = UUID(json.loads(state.facts.text)["id"])  # a fork keeps the first run's facts
            connection.execute(text(_NUMBER), {"root": root, "id": run_id})
            connection.execute(text(_COUNT), {"root": root})
