from sqlalchemy import (
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    Uuid,
    literal_column,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from citewell.v1.evaluations_pb2 import CaseResult
from citewell.v1.runs_pb2 import Feedback, RunEvent
from citewell.v1.seals_pb2 import Seal
from citewell.v1.test_sets_pb2 import TestCase
from citewell.v1.versions_pb2 import Version
from citewell_common.database.tables import Proto, required, subjects, timestamp
from citewell_common.internal.v1.journal_pb2 import (
    EvaluationRecord,
    Notification,
    Program,
    RunState,
    StepRecord,
)
from citewell_common.resources.table import resources

# A step is queued until its parent starts it, and ready until an attempt at it begins. It is delegated while
# it waits for its parts or its alarm, and waiting while it does so for a person.
QUEUED, READY, RUNNING, DELEGATED, WAITING = OPEN = "queued", "ready", "running", "delegated", "waiting"
SUCCEEDED, FAILED, CANCELLED = "succeeded", "failed", "cancelled"
BUSY = READY, RUNNING

_DUE = "(status IN ('ready', 'running') OR alarm_time IS NOT NULL)"
IS_DUE = literal_column(_DUE, Boolean)  # in the words of its index

_TO_CLOSE = "ended_sessions <> '{}'"
HAS_ENDED_SESSIONS = literal_column(_TO_CLOSE, Boolean)

IS_UNSEALED = literal_column("end_time IS NOT NULL AND seal IS NULL", Boolean)

_NEEDS_WORKFLOW = f"(seal IS NULL OR {_TO_CLOSE})"  # a run that is open, or has yet to be tidied up
NEEDS_WORKFLOW = literal_column(_NEEDS_WORKFLOW, Boolean)

_TO_REDACT = "deleted_sources <> '{}' AND end_time IS NOT NULL"
NEEDS_REDACTION = literal_column(_TO_REDACT, Boolean)

_WAITING = "status = 'waiting'"
IS_WAITING = literal_column(_WAITING, Boolean)

_RUN_ENTRY = "scope <= 0"  # one that the run keeps for itself, as opposed to a value of the state
IS_RUN_ENTRY = literal_column(_RUN_ENTRY, Boolean)

_UNFINISHED = "visit_time IS NOT NULL"
IS_UNFINISHED = literal_column(_UNFINISHED, Boolean)

metadata = MetaData()


def _of_run() -> Column[object]:
    return Column("run_id", Uuid, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True)


def _of_resource(name: str) -> Column[object]:
    return Column(name, Uuid, ForeignKey(resources.c.id, ondelete="CASCADE"), primary_key=True)


runs = Table(
    "runs",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("owner_id", Uuid),
    subjects("readers"),
    Column("conversation_id", Uuid),
    Column("agent_key", Text),
    Column("workflow_key", Text),
    required("agent_keys", ARRAY(Text)),  # of all that have taken part
    Column("formal_level", Text),  # unless it is exploratory
    Column("evaluation_id", Uuid),
    Column("feedback", Proto(Feedback)),
    required("feedback_shared", Boolean, server_default="false"),
    required("not_covered", Boolean, server_default="false"),  # as in its evidence, so that it can be counted
    required("request_sha256", LargeBinary),  # tells a repeated request from a reused idempotency key
    required("state", Proto(RunState)),
    required("status", Text),
    required("version", Integer),  # grows with each change to the run or its steps
    required("ended_sessions", ARRAY(Text), server_default="{}"),  # until the broker has closed them
    Column("store", Uuid),  # of its files at the broker
    timestamp("create_time"),
    Column("end_time", DateTime(timezone=True)),
    Column("unsignalled_time", DateTime(timezone=True)),  # of a change that its workflow may not know of
    Column("seal", Proto(Seal)),
    required("is_deleted", Boolean, server_default="false"),  # all but the record that it took place
    # The hashes of its sources, and the ids of the documents, that were deleted and have yet to be redacted.
    required("deleted_sources", ARRAY(Text), server_default="{}"),
    # A run, its forks and their forks are a family. The forks are numbered from 1, so no two start at once.
    Column("fork_root", Uuid),
    Column("fork_number", Integer),
    Column("last_fork_number", Integer),  # on each run of a family, so that a deleted fork is missed
    Index(
        "runs_by_fork_root",
        "fork_root",
        "fork_number",
        unique=True,
        postgresql_where=text("fork_root IS NOT NULL"),
    ),
    Index("runs_needing_workflow", "id", postgresql_where=text(_NEEDS_WORKFLOW)),
    Index("runs_unsignalled", "unsignalled_time", postgresql_where=text("unsignalled_time IS NOT NULL")),
    Index("runs_to_redact", "id", postgresql_where=text(_TO_REDACT)),
    Index(
        "runs_deleted_with_files", "workspace_id", postgresql_where=text("is_deleted AND store IS NOT NULL")
    ),
    Index("runs_by_end", "workspace_id", "end_time"),
    Index("runs_by_reader", "readers", postgresql_using="gin", postgresql_where=text("readers <> '{}'")),
    Index("runs_by_store", "store", postgresql_where=text("store IS NOT NULL")),
    Index("runs_by_owner", "owner_id", "create_time", "id"),
    Index("runs_with_feedback", "workspace_id", "create_time", postgresql_where=text("feedback IS NOT NULL")),
    Index("runs_not_covered", "workspace_id", "create_time", postgresql_where=text("not_covered")),
    Index("runs_by_conversation", "conversation_id", "create_time"),
)

IS_PRESENT = ~runs.c.is_deleted

steps = Table(
    "steps",
    metadata,
    _of_run(),
    Column("number", Integer, primary_key=True),
    required("workspace_id", Uuid),
    required("parent", Integer),
    required("status", Text),
    required("attempt", Integer),  # the only one that may write
    required("record", Proto(StepRecord)),
    subjects("deciders"),  # of its latest request
    Column("alarm_time", DateTime(timezone=True)),
    Column("stranded_workflow_id", Uuid),  # while its request is stranded
    timestamp("update_time"),
    Index("steps_by_parent", "run_id", "parent", "number"),
    Index("steps_due", "run_id", postgresql_where=text(_DUE)),
    Index("steps_by_decider", "deciders", postgresql_using="gin", postgresql_where=text(_WAITING)),
    Index("steps_waiting", "run_id", "number", postgresql_where=text(_WAITING)),
    Index("steps_stranded", "workspace_id", postgresql_where=text("stranded_workflow_id IS NOT NULL")),
)

entries = Table(
    "entries",
    metadata,
    _of_run(),
    Column("scope", Integer, primary_key=True),
    Column("name", Text(collation="C"), primary_key=True),
    Column("tick", Integer, primary_key=True),
    required("workspace_id", Uuid),
    required("step", Integer),  # that wrote it
    required("value", LargeBinary),
    Index("entries_by_name", "name", postgresql_where=text(_RUN_ENTRY)),
)

events = Table(
    "events",
    metadata,
    _of_run(),
    Column("number", Integer, primary_key=True),
    required("workspace_id", Uuid),
    required("event", Proto(RunEvent)),
)

# They outlast their workflow, since runs and other workflows have pinned them.
programs = Table(
    "programs",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("program", Proto(Program)),
)

versions = Table(
    "versions",
    metadata,
    Column("resource_id", Uuid, primary_key=True),  # of a workflow, or in the agent service of an agent
    Column("number", Integer, primary_key=True),
    required("workspace_id", Uuid),
    Column("agent_key", Text),
    required("program_id", Uuid, ForeignKey(programs.c.id)),
    required("published", Proto(Version)),
    Column("retire_time", DateTime(timezone=True)),
    Index("versions_by_agent", "workspace_id", "agent_key"),
)

evaluations = Table(
    "evaluations",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("owner_id", Uuid),
    required("test_set_id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE")),
    required("test_set_revision", Integer),
    required("comparison", Text),  # the ids of its programs
    required("record", Proto(EvaluationRecord)),
    timestamp("create_time"),
    Column("visit_time", DateTime(timezone=True)),  # set until it has ended
    Index("evaluations_by_test_set", "test_set_id", "create_time"),
    Index("evaluations_by_owner", "owner_id", "create_time", "id"),
    Index("evaluations_unfinished", "id", postgresql_where=text(_UNFINISHED)),
)

trials = Table(
    "trials",
    metadata,
    Column("evaluation_id", Uuid, ForeignKey(evaluations.c.id, ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),  # of the case
    Column("side", Integer, primary_key=True),  # 0 for the candidate, and 1 for the baseline
    required("workspace_id", Uuid),
    required("name", Text),
    required("test_case", Proto(TestCase)),
    Column("result", Proto(CaseResult)),
)

triggers = Table(
    "triggers",
    metadata,
    _of_resource("id"),
    required("workspace_id", Uuid),
    required("principal_id", Uuid),  # whose runs it starts
    Column("last_run_id", Uuid),
    Column("last_error", Text),
)

notifications = Table(
    "notifications",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("notification", Proto(Notification)),
    required("tries", Integer),
    timestamp("due_time"),
    Index("notifications_due", "due_time"),
)
