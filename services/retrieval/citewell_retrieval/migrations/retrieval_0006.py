"""When each document was modified at its source, and which version of the keyword index has its passages."""

from alembic import op

revision = "retrieval_0006"
down_revision = "retrieval_0005"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE documents
            ADD COLUMN modified_time timestamptz NOT NULL DEFAULT now(),
            ADD COLUMN waiting_modified_time timestamptz,
            ADD COLUMN index_version integer NOT NULL DEFAULT 1
    """)
    # No better time was kept. Adding a file again, or the next sync, brings the source's own.
    op.execute("UPDATE documents SET modified_time = update_time")
    op.execute("CREATE INDEX documents_by_modified_time ON documents (collection_id, modified_time)")
    op.execute("""
        CREATE INDEX documents_by_index_version ON documents (index_version, collection_id)
        WHERE live_revision IS NOT NULL
    """)
