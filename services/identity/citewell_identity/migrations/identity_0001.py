"""Workspaces, memberships, keys, secrets and the audit log."""

from alembic import op

revision = "identity_0001"
down_revision = None
depends_on = "common_0001"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE workspaces (
            id uuid PRIMARY KEY,
            name text NOT NULL UNIQUE,
            create_time timestamptz NOT NULL DEFAULT now()
        )
    """)
    op.execute("""
        CREATE TABLE memberships (
            principal_id uuid REFERENCES resources ON DELETE CASCADE,
            group_id uuid REFERENCES resources ON DELETE CASCADE,
            workspace_id uuid NOT NULL,
            PRIMARY KEY (principal_id, group_id)
        )
    """)
    op.execute("CREATE INDEX memberships_by_group ON memberships (group_id)")
    op.execute("""
        CREATE TABLE api_keys (
            id uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            principal_id uuid NOT NULL REFERENCES resources ON DELETE CASCADE,
            sha256 bytea NOT NULL UNIQUE,
            prefix text NOT NULL,
            description text NOT NULL,
            create_time timestamptz NOT NULL DEFAULT now(),
            revoke_time timestamptz
        )
    """)
    op.execute("""
        CREATE TABLE secrets (
            resource_id uuid REFERENCES resources ON DELETE CASCADE,
            field text,
            workspace_id uuid NOT NULL,
            ciphertext bytea NOT NULL,
            PRIMARY KEY (resource_id, field)
        )
    """)
    op.execute("""
        CREATE TABLE service_secrets (
            key text COLLATE "C" PRIMARY KEY,
            ciphertext bytea NOT NULL,
            expire_time timestamptz
        )
    """)
    op.execute("""
        CREATE TABLE signing_keys (
            id text PRIMARY KEY,
            ciphertext bytea NOT NULL,
            create_time timestamptz NOT NULL DEFAULT now()
        )
    """)
    op.execute("""
        CREATE TABLE default_models (
            workspace_id uuid PRIMARY KEY,
            model_id uuid NOT NULL REFERENCES resources ON DELETE CASCADE
        )
    """)
    op.execute("""
        CREATE TABLE audit_log (
            id uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            create_time timestamptz NOT NULL DEFAULT now(),
            entry bytea NOT NULL
        )
    """)
    op.execute("CREATE INDEX audit_log_by_time ON audit_log (workspace_id, create_time, id)")
