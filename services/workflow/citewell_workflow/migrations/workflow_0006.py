"""Requests that their approvers can no longer settle."""

from alembic import op

revision = "workflow_0006"
down_revision = "workflow_0005"


def upgrade() -> None:
    op.execute("ALTER TABLE steps ADD COLUMN stranded_workflow_id uuid")
    op.execute("CREATE INDEX steps_waiting ON steps (run_id, number) WHERE status = 'waiting'")
    op.execute("CREATE INDEX steps_stranded ON steps (workspace_id) WHERE stranded_workflow_id IS NOT NULL")
