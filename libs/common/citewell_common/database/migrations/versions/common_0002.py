"""Rows that a job has set aside."""

from alembic import op

revision = "common_0002"
down_revision = "common_0001"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE set_aside (
            kind text,
            key text,
            cause text NOT NULL,
            create_time timestamptz NOT NULL DEFAULT now(),
            PRIMARY KEY (kind, key)
        )
    """)
