from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from citewell.v1.audit_pb2 import AuditEntry
from citewell_common.database.tables import Proto, required, timestamp
from citewell_common.internal.v1.identity_pb2 import Deletion
from citewell_common.resources.table import resources

metadata = MetaData()


def _resource(name: str, **options: Any) -> Column[Any]:
    return required(name, Uuid, ForeignKey(resources.c.id, ondelete="CASCADE"), **options)


def _provider() -> Column[Any]:
    return Column("provider_id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE"))


def _time(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True))


workspaces = Table(
    "workspaces",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("name", Text, unique=True),
    timestamp("create_time"),
    Column("retention_days", Integer),
    Column("session_idle_seconds", Integer),
    Column("session_max_seconds", Integer),
)

memberships = Table(
    "memberships",
    metadata,
    _resource("principal_id", primary_key=True),
    _resource("group_id", primary_key=True),
    required("workspace_id", Uuid),
    _provider(),  # if it comes from that one's claims
    required("is_provisioned", Boolean, server_default="false"),  # through SCIM
    Index("memberships_by_group", "group_id"),
)

# What SCIM has said about a user or group.
directory = Table(
    "directory",
    metadata,
    _resource("id", primary_key=True),
    required("workspace_id", Uuid),
    Column("external_id", Text),
    required("document", JSONB),
    Index("directory_by_external_id", "workspace_id", "external_id"),
)

identities = Table(
    "identities",
    metadata,
    Column("workspace_id", Uuid, primary_key=True),
    Column("issuer", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    _resource("principal_id"),
    UniqueConstraint("principal_id", "issuer"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    _resource("principal_id"),
    required("sha256", LargeBinary, unique=True),
    required("prefix", Text),
    required("description", Text),
    required("scopes", ARRAY(Integer)),
    Column("agent", Text),
    required("origins", ARRAY(Text)),
    Column("requests_per_minute", Integer),
    timestamp("create_time"),
    _time("expire_time"),
    _time("last_use_time"),
    _time("revoke_time"),
    Index("api_keys_by_principal", "principal_id"),
)

sessions = Table(
    "sessions",
    metadata,
    Column("sha256", LargeBinary, primary_key=True),
    required("workspace_id", Uuid),
    _resource("principal_id"),
    _provider(),
    Column("provider_session", Text),
    Column("id_token", Text),  # which the provider wants back at sign-out
    timestamp("create_time"),
    timestamp("last_use_time"),
    Index("sessions_by_principal", "principal_id"),
)

# Secrets that work once, and marks of those that have.
tickets = Table(
    "tickets",
    metadata,
    Column("sha256", LargeBinary, primary_key=True),
    Column("principal_id", Uuid, ForeignKey(resources.c.id, ondelete="CASCADE")),
    timestamp("expire_time"),
)

# Deleted users, whose data may still be there.
departures = Table(
    "departures",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    Column("name_key", Text),  # until they are erased
    timestamp("create_time"),
    Column("heir_id", Uuid),
    Column("erasing_service", Text),  # only release 0.1.0 uses it
    _time("erase_start_time"),
    _time("erase_end_time"),
)

secrets = Table(
    "secrets",
    metadata,
    _resource("resource_id", primary_key=True),
    Column("field", Text, primary_key=True),
    required("workspace_id", Uuid),
    required("ciphertext", LargeBinary),
)

service_secrets = Table(
    "service_secrets",
    metadata,
    Column("key", Text(collation="C"), primary_key=True),  # starts with the service's name
    required("ciphertext", LargeBinary),
    _time("expire_time"),
)

signing_keys = Table(
    "signing_keys",
    metadata,
    Column("id", Text, primary_key=True),
    required("purpose", Text),
    required("ciphertext", LargeBinary),
    timestamp("create_time"),
)

default_models = Table(
    "default_models",
    metadata,
    Column("workspace_id", Uuid, primary_key=True),
    _resource("model_id"),
)

quotas = Table(
    "quotas",
    metadata,
    _resource("id", primary_key=True),
    required("workspace_id", Uuid),
    required("subject_id", Uuid),
    Index("quotas_by_subject", "subject_id"),
)

# A call counts once for each subject: its account, that one's groups, and the workspace.
usage = Table(
    "usage",
    metadata,
    Column("subject_id", Uuid, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("agent", Text, primary_key=True),
    Column("workflow", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    required("workspace_id", Uuid),
    required("is_group", Boolean),
    required("calls", BigInteger),
    required("input_tokens", BigInteger),
    required("output_tokens", BigInteger),
    required("total_tokens", BigInteger),
    required("cost", Numeric),
    Index("usage_by_day", "workspace_id", "day"),
)

usage_receipts = Table(
    "usage_receipts", metadata, Column("id", Uuid, primary_key=True), timestamp("create_time")
)

# A trigger refuses to change or delete its rows.
audit_log = Table(
    "audit_log",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("sequence", BigInteger),
    timestamp("create_time"),
    required("actor_id", Text),
    required("actor_key", Text),
    required("action", Text),
    required("target_key", Text),
    required("entry", Proto(AuditEntry)),
    UniqueConstraint("workspace_id", "sequence"),
    Index("audit_log_by_time", "workspace_id", "create_time", "id"),
)

# Those whose copies the workflow service has yet to clear away.
deletions = Table(
    "deletions",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    required("deletion", Proto(Deletion)),
    timestamp("due_time"),
    Index("deletions_due", "due_time"),
)

# Who may see each file's name in the audit log, by the target that entries have for it.
file_names = Table(
    "file_names",
    metadata,
    Column("workspace_id", Uuid, primary_key=True),
    Column("target", Text, primary_key=True),
    required("target_key", Text),
    required("name", Text),
    required("name_key", Text),
    required("audience", ARRAY(Uuid)),
    timestamp("update_time"),
    Index("file_names_by_name", "name_key", postgresql_using="hash"),
)
