"""The queue of deletions, which starts with a search for the copies of documents that are gone already."""

from alembic import op

revision = "identity_0002"
down_revision = "identity_0001"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE deletions (
            id uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            deletion bytea NOT NULL,
            due_time timestamptz NOT NULL DEFAULT now()
        )
    """)
    op.execute("CREATE INDEX deletions_due ON deletions (due_time)")
    # The two bytes are a `Deletion` with `all_origins` set.
    op.execute("""
        INSERT INTO deletions (id, workspace_id, deletion)
        SELECT gen_random_uuid(), id, decode('3001', 'hex') FROM workspaces
    """)
