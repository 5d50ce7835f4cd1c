"""Runs and their events."""

from alembic import op

revision = "workflow_0001"
down_revision = None


def upgrade() -> None:
    op.execute("""
        CREATE TABLE runs (
            id uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            owner_id uuid NOT NULL,
            readers uuid[] NOT NULL,
            request_sha256 bytea NOT NULL,
            task bytea NOT NULL,
            run bytea NOT NULL,
            status text NOT NULL,
            step integer NOT NULL,
            attempt integer NOT NULL,
            finished_steps integer NOT NULL,
            last_event integer NOT NULL,
            create_time timestamptz NOT NULL DEFAULT now()
        )
    """)
    op.execute("CREATE INDEX runs_by_owner ON runs (owner_id, create_time, id)")
    op.execute("CREATE INDEX runs_running ON runs (create_time) WHERE status = 'running'")
    op.execute("""
        CREATE TABLE events (
            run_id uuid REFERENCES runs ON DELETE CASCADE,
            number integer,
            workspace_id uuid NOT NULL,
            step integer NOT NULL,
            attempt integer NOT NULL,
            event bytea NOT NULL,
            PRIMARY KEY (run_id, number)
        )
    """)
