"""An index that finds the snapshots of a deleted document."""

from alembic import op

revision = "agent_0002"
down_revision = "agent_0001"


def upgrade() -> None:
    op.execute("CREATE INDEX snapshots_by_origin ON snapshots USING gin (origins)")
