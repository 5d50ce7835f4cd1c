"""The id that a document has in its connector's source, by which it is followed through renames."""

from alembic import op

revision = "retrieval_0004"
down_revision = "retrieval_0003"


def upgrade() -> None:
    op.execute("ALTER TABLE documents ADD COLUMN source_id text")
    # Confluence's versions are `ID:NUMBER`. SharePoint's documents get their ids at the next sync.
    op.execute("""
        UPDATE documents SET source_id = nullif(split_part(source_version, ':', 1), '')
        WHERE connector_id IN (SELECT id FROM resources WHERE spec -> 'confluence' IS NOT NULL)
    """)
