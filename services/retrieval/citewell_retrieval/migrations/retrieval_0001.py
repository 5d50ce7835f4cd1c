"""Documents and their passages."""

from alembic import op

revision = "retrieval_0001"
down_revision = None
depends_on = "common_0001"


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public")
    op.execute("""
        CREATE TABLE documents (
            id uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            collection_id uuid NOT NULL REFERENCES resources ON DELETE CASCADE,
            path text COLLATE "C" NOT NULL,
            owner_id uuid NOT NULL,
            readers uuid[] NOT NULL,
            revision uuid NOT NULL,
            sha256 text NOT NULL,
            size_bytes bigint NOT NULL,
            status text NOT NULL,
            error text,
            live_revision uuid,
            title text NOT NULL,
            passage_count integer NOT NULL,
            create_time timestamptz NOT NULL DEFAULT now(),
            update_time timestamptz NOT NULL DEFAULT now(),
            UNIQUE (collection_id, path)
        )
    """)
    op.execute(
        "CREATE INDEX documents_pending ON documents (collection_id, update_time) WHERE status = 'pending'"
    )
    op.execute("""
        CREATE TABLE passages (
            id uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            collection_id uuid NOT NULL,
            document_id uuid NOT NULL REFERENCES documents ON DELETE CASCADE,
            audience uuid[] NOT NULL,
            position integer NOT NULL,
            text text NOT NULL,
            headings text[] NOT NULL,
            page integer,
            embedding halfvec(384) NOT NULL
        )
    """)
    op.execute("CREATE INDEX passages_by_document ON passages (document_id)")
    op.execute("CREATE INDEX passages_by_collection ON passages (collection_id)")
    op.execute("CREATE INDEX passages_by_meaning ON passages USING hnsw (embedding halfvec_cosine_ops)")
    op.execute("""
        CREATE TABLE discarded (
            revision uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            due_time timestamptz NOT NULL DEFAULT now()
        )
    """)
