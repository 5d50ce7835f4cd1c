from sqlalchemy import Column, ForeignKey, Index, Integer, LargeBinary, MetaData, Table, Text, Uuid, text

from citewell.v1.runs_pb2 import RunEvent
from citewell_common.database.tables import Proto, required, subjects, timestamp
from citewell_common.internal.v1.journal_pb2 import RunState, StepRecord

# A step is queued until its parent starts it, and ready until an attempt at it begins.
QUEUED, READY, RUNNING, WAITING = OPEN = "queued", "ready", "running", "waiting"
SUCCEEDED, FAILED, CANCELLED = "succeeded", "failed", "cancelled"

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("owner_id", Uuid),
    subjects("readers"),
    Column("conversation_id", Uuid),
    required("request_sha256", LargeBinary),  # tells a repeated request from a reused idempotency key
    required("state", Proto(RunState)),
    required("status", Text),
    required("version", Integer),  # grows with each change to the run or its steps
    timestamp("create_time"),
    Index("runs_by_owner", "owner_id", "create_time", "id"),
    Index("runs_by_conversation", "conversation_id", "create_time"),
    Index("runs_running", "create_time", postgresql_where=text("status = 'running'")),
)

steps = Table(
    "steps",
    metadata,
    Column("run_id", Uuid, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    required("workspace_id", Uuid),
    required("parent", Integer),
    required("status", Text),
    required("attempt", Integer),  # the only one that may write
    required("record", Proto(StepRecord)),
    subjects("deciders"),  # while it waits
    timestamp("update_time"),
    Index("steps_by_parent", "run_id", "parent", "number"),
    Index(
        "steps_by_decider", "deciders", postgresql_using="gin", postgresql_where=text("status = 'waiting'")
    ),
)

events = Table(
    "events",
    metadata,
    Column("run_id", Uuid, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    required("workspace_id", Uuid),
    required("event", Proto(RunEvent)),
)
