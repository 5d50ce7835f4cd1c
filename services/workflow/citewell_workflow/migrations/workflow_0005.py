"""Runs that need a Temporal workflow, and those whose workflow has yet to be told of a change."""

from alembic import op

revision = "workflow_0005"
down_revision = "workflow_0004"


def upgrade() -> None:
    op.execute("ALTER TABLE runs ADD COLUMN unsignalled_time timestamptz")
    op.execute("CREATE INDEX runs_unsignalled ON runs (unsignalled_time) WHERE unsignalled_time IS NOT NULL")
    op.execute("CREATE INDEX runs_needing_workflow ON runs (id) WHERE seal IS NULL OR ended_sessions <> '{}'")
    op.execute("DROP INDEX runs_unsealed, runs_with_ended_sessions")
