"""Runs whose answer says that the sources don't cover the question."""

from alembic import op

revision = "workflow_0004"
down_revision = "workflow_0003"


def upgrade() -> None:
    op.execute("ALTER TABLE runs ADD COLUMN not_covered boolean NOT NULL DEFAULT false")
    op.execute("CREATE INDEX runs_not_covered ON runs (workspace_id, create_time) WHERE not_covered")
