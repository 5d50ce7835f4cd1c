"""Narrows what SharePoint connectors had opened to everyone, and starts the clock on mirrored readers."""

from uuid import uuid4

from alembic import op
from sqlalchemy import Connection, text

from citewell_common.internal.v1.identity_pb2 import FileAudience, Record

revision = "retrieval_0003"
down_revision = "retrieval_0002"

# "Everyone except external users" used to become `everyone`, which is stored as the workspace's id.
# The owner stays among the readers, since a document with none is open to its whole collection.
_NARROWING = text("""
    UPDATE documents SET
        readers = array_replace(array_remove(readers, owner_id), workspace_id, owner_id),
        audience = array_replace(audience, workspace_id, owner_id),
        keywords_stale = live_revision IS NOT NULL
    WHERE workspace_id = ANY(readers)
        AND connector_id IN (SELECT id FROM resources WHERE spec -> 'sharepoint' IS NOT NULL)
    RETURNING workspace_id, readers,
        (SELECT name FROM resources WHERE id = collection_id) || '/' || path AS name
""")


def upgrade() -> None:
    narrow_sharepoint(op.get_bind())
    op.execute("""
        UPDATE documents SET readers_sync_time = now()
        WHERE connector_id IN (
            SELECT id FROM resources WHERE coalesce(spec -> 'sharepoint', spec -> 'confluence') IS NOT NULL
        )
    """)


def narrow_sharepoint(connection: Connection) -> None:
    """Take `everyone` from the documents' readers, and tell the audit log who may still see their names."""
    for document in connection.execute(_NARROWING).all():
        file = FileAudience(name=document.name, audience=map(str, document.readers))
        file.time.GetCurrentTime()
        record = Record(id=str(uuid4()), workspace_id=str(document.workspace_id), file_audience=file)
        connection.execute(
            text("INSERT INTO outbox (record) VALUES (:record)"), {"record": record.SerializeToString()}
        )
