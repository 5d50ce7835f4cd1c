"""Runs, their steps and their events."""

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
            conversation_id uuid,
            request_sha256 bytea NOT NULL,
            state bytea NOT NULL,
            status text NOT NULL,
            version integer NOT NULL,
            create_time timestamptz NOT NULL DEFAULT now()
        )
    """)
    op.execute("CREATE INDEX runs_by_owner ON runs (owner_id, create_time, id)")
    op.execute("CREATE INDEX runs_by_conversation ON runs (conversation_id, create_time)")
    op.execute("CREATE INDEX runs_running ON runs (create_time) WHERE status = 'running'")
    op.execute("""
        CREATE TABLE steps (
            run_id uuid REFERENCES runs ON DELETE CASCADE,
            number integer,
            workspace_id uuid NOT NULL,
            parent integer NOT NULL,
            status text NOT NULL,
            attempt integer NOT NULL,
            record bytea NOT NULL,
            deciders uuid[] NOT NULL,
            update_time timestamptz NOT NULL DEFAULT now(),
            PRIMARY KEY (run_id, number)
        )
    """)
    op.execute("CREATE INDEX steps_by_parent ON steps (run_id, parent, number)")
    op.execute("CREATE INDEX steps_by_decider ON steps USING gin (deciders) WHERE status = 'waiting'")
    op.execute("""
        CREATE TABLE events (
            run_id uuid REFERENCES runs ON DELETE CASCADE,
            number integer,
            workspace_id uuid NOT NULL,
            event bytea NOT NULL,
            PRIMARY KEY (run_id, number)
        )
    """)
