"""The fixed tables. Each embedder's vectors have a table of their own: see `models/spaces.py`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    false,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from citewell.v1.connectors_pb2 import Sync
from citewell.v1.metrics_pb2 import Metric
from citewell.v1.models_pb2 import Model
from citewell.v1.passages_pb2 import Passage
from citewell.v1.tables_pb2 import Catalog
from citewell_common.database.tables import Proto, required, subjects, timestamp
from citewell_common.resources.table import resources
from citewell_retrieval.search.index_definition import INDEX_VERSION

PENDING, READY, FAILED = "pending", "ready", "failed"

metadata = MetaData()

spaces = Table(
    "spaces",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("model", Proto(Model)),  # as it was when it made the vectors, without its key
    required("dimensions", Integer),
)

documents = Table(
    "documents",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("collection_id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE")),
    required("path", Text(collation="C")),
    required("owner_id", Uuid),
    subjects("readers"),
    required("metadata", JSONB, default={}),
    Column("connector_id", Uuid, ForeignKey(resources.c.id)),
    Column("source_id", Text),  # in its connector's source, if that has ids which outlast a rename
    Column("source_version", Text),  # of the latest upload, as its connector's source names it
    Column("readers_sync_time", DateTime(timezone=True)),  # when its source last confirmed its readers
    Column("readers_before_closing", ARRAY(Uuid)),  # set while its connector keeps it closed
    # The latest upload. Its revision names its blobs and its entries in the keyword index.
    required("revision", Uuid),
    required("ending", Text),
    required("sha256", Text),
    required("size_bytes", BigInteger),
    required("status", Text),
    required("progress", Double, default=0),
    Column("pages_read", Integer),  # these two are set while a long file is being read
    Column("page_count", Integer),
    Column("error", Text),
    Column("waiting_metadata", JSONB(none_as_null=True)),  # takes the place of `metadata` once it is ready
    Column("waiting_modified_time", DateTime(timezone=True)),  # likewise, of `modified_time`
    # Its place in a queue, as an upload or to be read again. `UNQUEUED` resets these.
    Column("claim", Text),  # the turn that is working on it: see `ingestion/turns.py`
    required("interruptions", Integer, server_default=text("0")),  # turns in a row that died with it in hand
    required("is_slow", Boolean, server_default=false()),  # it needs OCR, or took long to read
    required("has_checkpoint", Boolean, server_default=false()),
    Column("next_page", Integer),  # set while its checkpoint has only the pages before this one
    Column("retry_time", DateTime(timezone=True)),  # from when it may have another turn
    Column("waiting_for", Text),  # an `IngestionWait`, after a passing failure
    Column("waiting_cause", Text),
    required("waited_seconds", Double, server_default=text("0")),  # since it last made progress
    # The upload that is searched.
    Column("live_revision", Uuid),
    subjects("audience"),  # who may read it, even if the latest upload has more readers
    required("title", Text),
    timestamp("modified_time"),  # at its source
    required("states_time", Boolean, server_default=false()),  # the file itself gave it, as a mail does
    # What the file says of itself. `metadata` has these pairs too, except where the uploader gave the key.
    required("stated_metadata", JSONB, server_default=text("'{}'")),
    # What a question may call it: see `search/naming/labels.py`.
    required("labels", ARRAY(Text), server_default=text("'{}'")),
    required("passage_count", Integer, default=0),
    required("is_picture", Boolean, default=False),
    required("warnings", ARRAY(Text), default=[]),
    Column("space_id", Uuid),
    required("vectors_stale", Boolean, default=False),
    required("keywords_stale", Boolean, default=False),
    required("index_version", Integer, server_default=text("1")),  # of its entries in the keyword index
    # Its passages' shifts and its tables don't follow its edits yet, as after an upgrade from 0.1.0.
    required("edits_stale", Boolean, server_default=false()),
    required("reader_version", Integer, server_default=text("1")),  # of the reader that made its text
    required("tried_reader_version", Integer, server_default=text("1")),  # higher if a re-read has failed
    Column("reread_revision", Uuid),  # set while its file is being read again by a newer reader
    timestamp("create_time"),
    timestamp("update_time"),
    UniqueConstraint("collection_id", "path"),
    Index("documents_pending", "collection_id", "update_time", postgresql_where=text("status = 'pending'")),
    Index("documents_stale", "collection_id", postgresql_where=text("vectors_stale OR keywords_stale")),
    Index("documents_by_connector", "connector_id", postgresql_where=text("connector_id IS NOT NULL")),
    Index(
        "documents_by_reader",
        "tried_reader_version",
        "collection_id",
        postgresql_where=text("live_revision IS NOT NULL"),
    ),
    Index(
        "documents_by_index_version",
        "index_version",
        "collection_id",
        postgresql_where=text("live_revision IS NOT NULL"),
    ),
    Index("documents_by_modified_time", "collection_id", "modified_time"),
    Index("documents_by_space", "collection_id", "space_id"),
    Index("documents_by_audience", "audience", postgresql_using="gin"),
    Index("documents_by_metadata", "metadata", postgresql_using="gin"),
    # With `fastupdate`, each label that a search looks up would read through all recent changes.
    Index("documents_by_label", "labels", postgresql_using="gin", postgresql_with={"fastupdate": "off"}),
)

passages = Table(
    "passages",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("document_id", Uuid),  # no foreign key, so that deleting a large collection is quick
    required("position", Integer),
    required("passage", Proto(Passage)),
    required("disabled", Boolean, default=False),
    required("edited", Boolean, server_default=false()),
    # The stored `start` and `end` are places in the text as it was read. These move them to the edited text.
    required("shift", Integer, server_default=text("0")),  # by the edits before it
    required("growth", Integer, server_default=text("0")),  # by its own edit
    Column("prefix_as_read", Text),  # set while an edit of a table's caption keeps that out of its prefix
    UniqueConstraint("document_id", "position"),
)

# Where the passages of earlier readings of a document's present file now stand, so that their citations open.
former_passages = Table(
    "former_passages",
    metadata,
    Column("document_id", Uuid, ForeignKey(documents.c.id, ondelete="CASCADE"), primary_key=True),
    Column("digest", Text, primary_key=True),  # of its page and its text
    required("workspace_id", Uuid),
    required("text_start", Integer),  # in the text as it was read
    required("text_end", Integer),
    required("positions", ARRAY(Integer)),  # of the passages that hold its words
)

# Hidden or edited passages whose text a later version of their document doesn't have.
lapsed_edits = Table(
    "lapsed_edits",
    metadata,
    Column("document_id", Uuid, ForeignKey(documents.c.id, ondelete="CASCADE"), primary_key=True),
    Column("passage_id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    subjects("audience"),  # of the version that had the passage
    required("passage", Proto(Passage)),
    timestamp("create_time"),
)

# Which embedders and languages a collection has passages in, so that a search needn't find that out.
contents = Table(
    "contents",
    metadata,
    Column("collection_id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE"), primary_key=True),
    Column("space_id", Uuid, primary_key=True),
    Column("language", Text, primary_key=True),
    required("workspace_id", Uuid),
)

# A failure that holds up all of a collection's work, and when to try again.
backoffs = Table(
    "backoffs",
    metadata,
    Column("collection_id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE"), primary_key=True),
    required("workspace_id", Uuid),
    required("waiting_for", Text, server_default=text("'embedder'")),  # an `IngestionWait`
    required("error", Text),
    required("is_passing", Boolean, server_default=false()),  # if not, uploads fail instead of waiting
    timestamp("start_time"),
    timestamp("retry_time"),
)

# Revisions whose blobs and index entries are to be removed.
discarded = Table(
    "discarded",
    metadata,
    Column("revision", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    Column("document_id", Uuid),  # if the document is gone, so that its passages go too
    timestamp("due_time"),
)

# The tables of a spreadsheet's live revision.
sheets = Table(
    "sheets",
    metadata,
    Column("document_id", Uuid, ForeignKey(documents.c.id, ondelete="CASCADE"), primary_key=True),
    required("workspace_id", Uuid),
    required("folder", Text),  # of their files, in the blob store
    required("catalog", Proto(Catalog)),
    required("settled", JSONB),  # the readings that a person chose, by sheet and column
)

# The rows of a spreadsheet's live revision that are too many to be passages. See `parsing/row_blocks.py`.
row_blocks = Table(
    "row_blocks",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("collection_id", Uuid),
    required("document_id", Uuid, ForeignKey(documents.c.id, ondelete="CASCADE")),
    required("position", Integer),
    required("heading", Text),
    required("header", ARRAY(Text)),
    required("numbers", ARRAY(Integer)),
    required("content", LargeBinary),
    UniqueConstraint("document_id", "position"),
    Index("row_blocks_by_collection", "collection_id"),
)

# Those of data sources.
catalogs = Table(
    "catalogs",
    metadata,
    Column("id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE"), primary_key=True),
    required("workspace_id", Uuid),
    required("catalog", Proto(Catalog)),
)

metric_versions = Table(
    "metric_versions",
    metadata,
    Column("metric_id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    required("workspace_id", Uuid),
    required("metric", Proto(Metric)),
)

# Each connector's latest.
syncs = Table(
    "syncs",
    metadata,
    Column("id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE"), primary_key=True),
    required("workspace_id", Uuid),
    required("is_queued", Boolean),  # another has been asked for
    Column("sync", Proto(Sync)),
    required("waypoints", ARRAY(Text), default=[]),  # paths that lead to documents, and are none
)

# Unlike stale ones, outdated keyword entries still serve a search, which is not degraded meanwhile.
IS_OUTDATED = documents.c.live_revision.is_not(None) & (documents.c.index_version < INDEX_VERSION)
IS_STALE = documents.c.vectors_stale | documents.c.keywords_stale
PASSAGES_WITH_DOCUMENTS = passages.join(documents, passages.c.document_id == documents.c.id)
# A literal, so that the planner can match the partial index.
IS_QUEUED = documents.c.status == text("'pending'")
LARGE_BYTES = 2**20
IS_LARGE = documents.c.is_slow | (documents.c.size_bytes > LARGE_BYTES)
UNQUEUED = {
    "claim": None,
    "interruptions": 0,
    "is_slow": False,
    "has_checkpoint": False,
    "next_page": None,
    "pages_read": None,
    "page_count": None,
    "retry_time": None,
    "waiting_for": None,
    "waiting_cause": None,
    "waited_seconds": 0,
}
