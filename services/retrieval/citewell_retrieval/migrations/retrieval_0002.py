"""Edits that hold everywhere, documents that a connector has closed, and file names in the audit log."""

from uuid import uuid4

from alembic import op
from sqlalchemy import text

from citewell_common.internal.v1.identity_pb2 import FileAudience, Record

revision = "retrieval_0002"
down_revision = "retrieval_0001"

_BATCH = text("""
    SELECT documents.id, documents.workspace_id, documents.update_time, name || '/' || path AS name,
        CASE WHEN documents.readers = '{}' THEN ARRAY[documents.workspace_id]
            ELSE documents.readers || documents.owner_id END AS audience
    FROM documents JOIN resources ON resources.id = collection_id
    WHERE documents.id > CAST(:after AS uuid) ORDER BY documents.id LIMIT 5000
""")


def upgrade() -> None:
    op.execute("""
        ALTER TABLE documents
            ADD readers_sync_time timestamptz,
            ADD readers_before_closing uuid[],
            ADD waiting_metadata jsonb,
            ADD edits_stale boolean NOT NULL DEFAULT false
    """)
    op.execute("""
        ALTER TABLE passages
            ADD edited boolean NOT NULL DEFAULT false,
            ADD shift integer NOT NULL DEFAULT 0,
            ADD growth integer NOT NULL DEFAULT 0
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
    _announce_audiences()


def _announce_audiences() -> None:
    """Tell the audit log who may see each name. Until it knows, it withholds the names that 0.1.0 wrote."""
    connection = op.get_bind()
    after = "00000000-0000-0000-0000-000000000000"
    while documents := connection.execute(_BATCH, {"after": after}).all():
        rows = []
        for document in documents:
            file = FileAudience(
                name=document.name, audience=map(str, document.audience), time=document.update_time
            )
            record = Record(id=str(uuid4()), workspace_id=str(document.workspace_id), file_audience=file)
            rows.append({"record": record.SerializeToString()})
        connection.execute(text("INSERT INTO outbox (record) VALUES (:record)"), rows)
        after = str(documents[-1].id)
