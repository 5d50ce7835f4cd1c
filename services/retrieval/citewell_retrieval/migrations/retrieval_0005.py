"""Which reader made each document, what reading one again needs, and progress by page."""

from alembic import op

revision = "retrieval_0005"
down_revision = "retrieval_0004"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE documents
            ADD COLUMN pages_read integer,
            ADD COLUMN page_count integer,
            ADD COLUMN reader_version integer NOT NULL DEFAULT 1,
            ADD COLUMN tried_reader_version integer NOT NULL DEFAULT 1,
            ADD COLUMN reread_revision uuid
    """)
    op.execute("""
        CREATE INDEX documents_by_reader ON documents (tried_reader_version, collection_id)
        WHERE live_revision IS NOT NULL
    """)
    op.execute("ALTER TABLE passages ADD COLUMN prefix_as_read text")
    op.execute("""
        CREATE TABLE former_passages (
            document_id uuid NOT NULL REFERENCES documents (id) ON DELETE CASCADE,
            digest text NOT NULL,
            workspace_id uuid NOT NULL,
            text_start integer NOT NULL,
            text_end integer NOT NULL,
            positions integer[] NOT NULL,
            PRIMARY KEY (document_id, digest)
        )
    """)
