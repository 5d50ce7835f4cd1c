"""The rows of large sheets that are not passages."""

from alembic import op

revision = "retrieval_0007"
down_revision = "retrieval_0006"

# Only the files whose rows were left out need to be read again.
REREAD_LARGE_SHEETS = """
    UPDATE documents SET reader_version = 1, tried_reader_version = 1
    WHERE array_to_string(warnings, ' ') LIKE '%so searches find only the first%'
"""


def upgrade() -> None:
    op.execute("""
        CREATE TABLE row_blocks (
            id uuid PRIMARY KEY,
            workspace_id uuid NOT NULL,
            collection_id uuid NOT NULL,
            document_id uuid NOT NULL REFERENCES documents (id) ON DELETE CASCADE,
            position integer NOT NULL,
            heading text NOT NULL,
            header text[] NOT NULL,
            numbers integer[] NOT NULL,
            content bytea NOT NULL,
            UNIQUE (document_id, position)
        )
    """)
    op.execute("CREATE INDEX row_blocks_by_collection ON row_blocks (collection_id)")
    op.execute(REREAD_LARGE_SHEETS)
