"""Who may see each file's name in the audit log."""

from alembic import op

revision = "identity_0003"
down_revision = "identity_0002"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE file_names (
            workspace_id uuid,
            target text,
            target_key text NOT NULL,
            name text NOT NULL,
            name_key text NOT NULL,
            audience uuid[] NOT NULL,
            update_time timestamptz NOT NULL DEFAULT now(),
            PRIMARY KEY (workspace_id, target)
        )
    """)
    op.execute("CREATE INDEX file_names_by_name ON file_names USING hash (name_key)")
