"""Closes the documents of SharePoint connectors, and starts the clock on mirrored readers."""

from uuid import uuid4

from alembic import op
from sqlalchemy import Connection, text

from citewell_common.internal.v1.identity_pb2 import FileAudience, Record

revision = "retrieval_0003"
down_revision = "retrieval_0002"

# Their readers took no account of access restrictions, and could include guests. A sync gives them new ones.
# The owner stays among the readers, since a document with none is open to its whole collection.
_CLOSING = text("""
    UPDATE documents SET
        readers = ARRAY[owner_id],
        audience = ARRAY[owner_id],
        keywords_stale = live_revision IS NOT NULL
    WHERE connector_id IN (SELECT id FROM resources WHERE spec -> 'sharepoint' IS NOT NULL)
    RETURNING workspace_id, readers,
        (SELECT name FROM resources WHERE id = collection_id) || '/' || path AS name
""")


def upgrade() -> None:
    close_sharepoint(op.get_bind())
    op.execute("""
        UPDATE documents SET readers_sync_time = now()
        WHERE connector_id IN (
            SELECT id FROM resources WHERE coalesce(spec -> 'sharepoint', spec -> 'confluence') IS NOT NULL
        )
    """)


def close_sharepoint(connection: Connection) -> None:
    """Close the documents to all but their owner, and tell the audit log who may still see their names."""
    for document in connection.execute(_CLOSING).all():
        file = FileAudience(name=document.name, audience=map(str, document.readers))
        file.time.GetCurrentTime()
        record = Record(id=str(uuid4()), workspace_id=str(document.workspace_id), file_audience=file)
        connection.execute(
            text("INSERT INTO outbox (record) VALUES (:record)"), {"record": record.SerializeToString()}
        )
