from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, MetaData, Table, Text, Uuid, text
from sqlalchemy.dialects.postgresql import ARRAY

from citewell.v1.attachments_pb2 import Attachment
from citewell.v1.conversations_pb2 import Turn
from citewell.v1.sources_pb2 import Source
from citewell_common.database.tables import Proto, required, subjects, timestamp

metadata = MetaData()

conversations = Table(
    "conversations",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("owner_id", Uuid),
    subjects("readers"),
    required("title", Text),
    Column("agent_key", Text),  # of the agent that it was begun with
    timestamp("create_time"),
    timestamp("update_time"),
    Index("conversations_by_owner", "owner_id", "update_time", "id"),
    Index("conversations_by_use", "workspace_id", "update_time"),
    Index("conversations_by_reader", "readers", postgresql_using="gin"),
)

turns = Table(
    "turns",
    metadata,
    Column("run_id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("conversation_id", Uuid, ForeignKey(conversations.c.id, ondelete="CASCADE")),
    required("turn", Proto(Turn)),
    Column("attempt", Integer, server_default="0"),  # the one that answered; null once the run is cancelled
    Column("operand_hashes", ARRAY(Text)),  # the sources whose numbers its calculations repeat, if any do
    timestamp("create_time"),
    Index("turns_by_conversation", "conversation_id", "create_time", "run_id"),
    Index(
        "turns_by_operand",
        "operand_hashes",
        postgresql_using="gin",
        postgresql_where=text("operand_hashes IS NOT NULL"),
    ),
)

# Sources as they were when a model was shown them.
snapshots = Table(
    "snapshots",
    metadata,
    Column("workspace_id", Uuid, primary_key=True),
    Column("sha256", Text, primary_key=True),
    required("origins", ARRAY(Uuid)),  # documents and data sources
    Column("owner_id", Uuid),  # if it has none of those
    Column("attachment_id", Uuid, ForeignKey("attachments.id", ondelete="CASCADE")),
    required("is_result", Boolean),
    required("source", Proto(Source)),
    timestamp("use_time"),
    Index("snapshots_by_origin", "origins", postgresql_using="gin"),
    Index("snapshots_by_attachment", "attachment_id", postgresql_where=text("attachment_id IS NOT NULL")),
    Index("snapshots_of_results", "workspace_id", "use_time", postgresql_where=text("is_result")),
)

attachments = Table(
    "attachments",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("owner_id", Uuid),
    required("attachment", Proto(Attachment)),
    timestamp("create_time"),
    timestamp("use_time"),
    Index("attachments_by_owner", "owner_id"),
    Index("attachments_by_use", "workspace_id", "use_time"),
)

memories = Table(
    "memories",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("owner_id", Uuid),
    required("text", Text),
    timestamp("create_time"),
    Index("memories_by_owner", "owner_id", "create_time", "id"),
)
