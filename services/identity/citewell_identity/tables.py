from typing import Any

from sqlalchemy import Column, DateTime, ForeignKey, Index, LargeBinary, MetaData, Table, Text, Uuid

from citewell.v1.audit_pb2 import AuditEntry
from citewell_common.database.tables import Proto, required, timestamp
from citewell_common.resources.table import resources

metadata = MetaData()


def _resource(name: str, **options: Any) -> Column[Any]:
    return required(name, Uuid, ForeignKey(resources.c.id, ondelete="CASCADE"), **options)


workspaces = Table(
    "workspaces",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("name", Text, unique=True),
    timestamp("create_time"),
)

memberships = Table(
    "memberships",
    metadata,
    _resource("principal_id", primary_key=True),
    _resource("group_id", primary_key=True),
    required("workspace_id", Uuid),
    Index("memberships_by_group", "group_id"),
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
    timestamp("create_time"),
    Column("revoke_time", DateTime(timezone=True)),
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
    Column("expire_time", DateTime(timezone=True)),
)

signing_keys = Table(
    "signing_keys",
    metadata,
    Column("id", Text, primary_key=True),
    required("ciphertext", LargeBinary),
    timestamp("create_time"),
)

default_models = Table(
    "default_models",
    metadata,
    Column("workspace_id", Uuid, primary_key=True),
    _resource("model_id"),
)

audit_log = Table(
    "audit_log",
    metadata,
    Column("id", Uuid, primary_key=True),
    required("workspace_id", Uuid),
    timestamp("create_time"),
    required("entry", Proto(AuditEntry)),
    Index("audit_log_by_time", "workspace_id", "create_time", "id"),
)
