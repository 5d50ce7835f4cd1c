"""Runs that their owner has deleted, and runs that wait to have a deleted document's text removed."""

from alembic import op

revision = "workflow_0003"
down_revision = "workflow_0002"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE runs
            ADD COLUMN is_deleted boolean NOT NULL DEFAULT false,
            ADD COLUMN deleted_sources text[] NOT NULL DEFAULT '{}'
    """)
    op.execute(
        "CREATE INDEX runs_to_redact ON runs (id) WHERE deleted_sources <> '{}' AND end_time IS NOT NULL"
    )
    op.execute(
        "CREATE INDEX runs_deleted_with_files ON runs (workspace_id) WHERE is_deleted AND store IS NOT NULL"
    )
    op.execute("CREATE INDEX entries_by_name ON entries (name) WHERE scope <= 0")
