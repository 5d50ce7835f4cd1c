from pgvector.sqlalchemy import HALFVEC
from sqlalchemy import (
    BigInteger,
    Column,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from citewell_common.database.tables import required, subjects, timestamp
from citewell_common.resources.table import resources

PENDING, READY, FAILED = "pending", "ready", "failed"

metadata = MetaData()

# Each upload is a revision, which names its blob and its entries in the keyword index.
documents = Table(
    "documents",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("collection_id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE")),
    required("path", Text(collation="C")),
    required("owner_id", Uuid),
    subjects("readers"),
    required("revision", Uuid),  # the latest upload, which the next four describe
    required("sha256", Text),
    required("size_bytes", BigInteger),
    required("status", Text),
    Column("error", Text),
    Column("live_revision", Uuid),  # the upload that is searched, which the next two describe
    required("title", Text),
    required("passage_count", Integer, default=0),
    timestamp("create_time"),
    timestamp("update_time"),
    UniqueConstraint("collection_id", "path"),
    Index("documents_pending", "collection_id", "update_time", postgresql_where=text("status = 'pending'")),
)

passages = Table(
    "passages",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("collection_id", Uuid),
    required("document_id", Uuid, ForeignKey(documents.c.id, ondelete="CASCADE")),
    subjects("audience"),  # who may read the revision that it came from
    required("position", Integer),
    required("text", Text),
    required("headings", ARRAY(Text)),
    Column("page", Integer),
    required("embedding", HALFVEC(384)),
    Index("passages_by_document", "document_id"),
    Index("passages_by_collection", "collection_id"),
    Index("passages_by_meaning", "embedding", postgresql_using="hnsw"),
)

# Revisions whose blob and index entries are to be removed.
discarded = Table(
    "discarded",
    metadata,
    Column("revision", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    timestamp("due_time"),
)
