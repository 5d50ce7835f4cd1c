"""Edits of passages that hold everywhere, and the state of documents that a connector has closed."""

from alembic import op

revision = "retrieval_0002"
down_revision = "retrieval_0001"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE documents
            ADD readers_sync_time timestamptz,
            ADD readers_before_closing uuid[],
            ADD edits_stale boolean NOT NULL DEFAULT false
    """)
    op.execute("""
        ALTER TABLE passages
            ADD edited boolean NOT NULL DEFAULT false,
            ADD shift integer NOT NULL DEFAULT 0
    """)
    op.execute("""
        CREATE TABLE lapsed_edits (
            document_id uuid REFERENCES documents ON DELETE CASCADE,
            passage_id uuid,
            workspace_id uuid NOT NULL,
            audience uuid[] NOT NULL,
            passage bytea NOT NULL,
            create_time timestamptz NOT NULL DEFAULT now(),
            PRIMARY KEY (document_id, passage_id)
        )
    """)
    # `edited` was the last field of a Passage, and these two bytes are how protobuf writes it when it is set.
    op.execute(
        r"UPDATE passages SET edited = true WHERE substring(passage FROM length(passage) - 1) = '\x5801'"
    )
    op.execute("""
        UPDATE documents SET edits_stale = true, keywords_stale = true
        WHERE id IN (SELECT document_id FROM passages WHERE edited OR disabled)
    """)
