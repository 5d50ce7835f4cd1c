"""API keys, of which only a hash is stored. They are long and random, so a quick hash is enough."""

import hashlib
import secrets
from datetime import UTC, timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Executable, Select, and_, func, insert, or_, update
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.codec import enum_name
from citewell.v1.keys_pb2 import CreateKeyRequest, Key
from citewell.v1.roles_pb2 import Permission
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_identity.accounts.callers import account_with
from citewell_identity.tables import api_keys

_SHOWN_CHARACTERS = 9
_USE_IS_STALE = or_(
    api_keys.c.last_use_time.is_(None), api_keys.c.last_use_time < func.now() - timedelta(minutes=1)
)
IS_VALID = and_(
    api_keys.c.revoke_time.is_(None),
    or_(api_keys.c.expire_time.is_(None), api_keys.c.expire_time > func.now()),
)


def digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def matches(key: str) -> ColumnElement[bool]:
    return api_keys.c.sha256 == digest(key)


def account_behind(which: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Of a key that is still valid, with the key's limits."""
    limits = api_keys.c.id.label("key_id"), *api_keys.c["scopes", "agent", "origins", "requests_per_minute"]
    return account_with(api_keys.c.principal_id).where(which, IS_VALID).add_columns(*limits)


def account_of(key: str) -> Executable:
    """It also notes the use."""
    noted = update(api_keys).where(matches(key), IS_VALID, _USE_IS_STALE).values(last_use_time=func.now())
    return account_behind(matches(key)).add_cte(noted.cte())


async def create(
    transaction: AsyncConnection,
    actor: Caller,
    principal: UUID,
    name: str,
    description: str,
    *,
    limits: CreateKeyRequest | None = None,
    secret: str = "",
) -> Key:
    secret = secret or "cw_" + secrets.token_hex(24)
    statement: Any = insert(api_keys).values(id=uuid4(), workspace_id=actor.workspace, principal_id=principal)
    statement = statement.values(
        sha256=digest(secret), prefix=secret[:_SHOWN_CHARACTERS], description=description
    )
    limits = limits or CreateKeyRequest()
    expire_time = limits.expire_time.ToDatetime(UTC) if limits.HasField("expire_time") else None
    statement = statement.values(
        scopes=sorted(set(limits.scopes)),
        expire_time=expire_time,
        agent=limits.agent or None,
        origins=list(limits.origins),
        requests_per_minute=limits.requests_per_minute or None,
    )
    key = as_key((await transaction.execute(statement.returning(api_keys))).one(), name)
    await audit(
        transaction,
        actor,
        "key.create",
        key.id,
        principal=name,
        scopes=", ".join(enum_name(Permission, each) for each in limits.scopes),
        agent=limits.agent,
        origins=", ".join(limits.origins),
        expiry=expire_time.isoformat() if expire_time else "",
    )
    key.key = secret
    return key


def as_key(row: Row, principal: str) -> Key:
    names = (
        *("prefix", "description", "scopes", "agent", "origins", "requests_per_minute"),
        *("create_time", "expire_time", "last_use_time", "revoke_time"),
    )
    return Key(id=str(row.id), principal=principal, **{name: getattr(row, name) for name in names})
