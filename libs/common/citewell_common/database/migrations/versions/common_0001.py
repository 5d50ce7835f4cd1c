"""Resources and the audit outbox."""

from alembic import op

revision = "common_0001"
down_revision = None


def upgrade() -> None:
    op.execute("""
        CREATE TABLE resources (
            id uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            kind text NOT NULL,
            name text NOT NULL,
            name_key text COLLATE "C" NOT NULL,
            owner_id uuid NOT NULL,
            readers uuid[] NOT NULL,
            editors uuid[] NOT NULL,
            spec json NOT NULL,
            version integer NOT NULL,
            create_time timestamptz NOT NULL DEFAULT now(),
            update_time timestamptz NOT NULL DEFAULT now(),
            UNIQUE (workspace_id, kind, name_key)
        )
    """)
    op.execute("""
        CREATE TABLE retired_names (
            workspace_id uuid,
            kind text,
            name_key text,
            owner_id uuid NOT NULL,
            PRIMARY KEY (workspace_id, kind, name_key)
        )
    """)
    op.execute("""
        CREATE TABLE audit_outbox (
            id uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            entry bytea NOT NULL
        )
    """)
