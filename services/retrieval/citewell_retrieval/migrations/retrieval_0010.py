"""A document's place in its queue, and backoffs that also hold up uploads."""

from alembic import op

revision = "retrieval_0010"
down_revision = "retrieval_0009"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE documents
            ADD COLUMN claim text,
            ADD COLUMN interruptions integer NOT NULL DEFAULT 0,
            ADD COLUMN is_slow boolean NOT NULL DEFAULT false,
            ADD COLUMN has_checkpoint boolean NOT NULL DEFAULT false,
            ADD COLUMN next_page integer,
            ADD COLUMN retry_time timestamptz,
            ADD COLUMN waiting_for text,
            ADD COLUMN waiting_cause text,
            ADD COLUMN waited_seconds double precision NOT NULL DEFAULT 0
    """)
    op.execute("ALTER TABLE setbacks RENAME TO backoffs")
    op.execute("""
        ALTER TABLE backoffs
            ADD COLUMN waiting_for text NOT NULL DEFAULT 'embedder',
            ADD COLUMN is_passing boolean NOT NULL DEFAULT false,
            ADD COLUMN start_time timestamptz NOT NULL DEFAULT now()
    """)
    # The pods of 0.1.0 still serve while a rolling upgrade migrates.
    op.execute("CREATE VIEW setbacks AS SELECT collection_id, workspace_id, error, retry_time FROM backoffs")
