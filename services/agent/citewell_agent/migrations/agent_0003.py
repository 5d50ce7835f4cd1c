"""The snapshots of an attachment's passages are deleted with the attachment."""

from alembic import op

revision = "agent_0003"
down_revision = "agent_0002"


def upgrade() -> None:
    op.execute("ALTER TABLE snapshots ADD COLUMN attachment_id uuid REFERENCES attachments ON DELETE CASCADE")
    op.execute(
        "CREATE INDEX snapshots_by_attachment ON snapshots (attachment_id) WHERE attachment_id IS NOT NULL"
    )
