from sqlalchemy import Column, ForeignKey, Index, Integer, LargeBinary, MetaData, Table, Text, Uuid, text

from citewell.v1.runs_pb2 import Run, RunEvent
from citewell_common.database.tables import Proto, required, subjects, timestamp
from citewell_common.internal.v1.steps_pb2 import Task

RUNNING, CANCELLED = "running", "cancelled"

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("owner_id", Uuid),
    subjects("readers"),
    required("request_sha256", LargeBinary),  # tells a repeated request from a reused idempotency key
    required("task", Proto(Task)),
    required("run", Proto(Run)),
    required("status", Text),
    required("step", Integer),  # this and the next name the one attempt that may write
    required("attempt", Integer),
    required("finished_steps", Integer),
    required("last_event", Integer),
    timestamp("create_time"),
    Index("runs_by_owner", "owner_id", "create_time", "id"),
    Index("runs_running", "create_time", postgresql_where=text("status = 'running'")),
)

events = Table(
    "events",
    metadata,
    Column("run_id", Uuid, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    required("workspace_id", Uuid),
    required("step", Integer),
    required("attempt", Integer),
    required("event", Proto(RunEvent)),
)
