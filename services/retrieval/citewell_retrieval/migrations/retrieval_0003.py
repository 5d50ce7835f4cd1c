"""Narrows what SharePoint connectors had opened to everyone, and starts the clock on mirrored readers."""

from alembic import op

revision = "retrieval_0003"
down_revision = "retrieval_0002"

# "Everyone except external users" used to become `everyone`, which is stored as the workspace's id.
# The owner stays among the readers, since a document with none is open to its whole collection.
NARROW_SHAREPOINT = """
    UPDATE documents SET
        readers = array_replace(array_remove(readers, owner_id), workspace_id, owner_id),
        audience = array_replace(audience, workspace_id, owner_id),
        keywords_stale = live_revision IS NOT NULL
    WHERE workspace_id = ANY(readers)
        AND connector_id IN (SELECT id FROM resources WHERE spec -> 'sharepoint' IS NOT NULL)
"""


def upgrade() -> None:
    op.execute(NARROW_SHAREPOINT)
    op.execute("""
        UPDATE documents SET readers_sync_time = now()
        WHERE connector_id IN (
            SELECT id FROM resources WHERE coalesce(spec -> 'sharepoint', spec -> 'confluence') IS NOT NULL
        )
    """)
