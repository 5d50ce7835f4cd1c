"""API keys, of which only a hash is stored. They are long and random, so a quick hash is enough."""

import hashlib
import secrets
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, insert, select

from citewell_identity.tables import api_keys

_SHOWN_CHARACTERS = 9


def new_key() -> str:
    return "cw_" + secrets.token_hex(24)


def matches(key: str) -> ColumnElement[bool]:
    return api_keys.c.sha256 == _digest(key)


def principal_of(key: str) -> ColumnElement[UUID]:
    return (
        select(api_keys.c.principal_id)
        .where(matches(key), api_keys.c.revoke_time.is_(None))
        .scalar_subquery()
    )


def insertion(key: str, workspace: UUID, principal: UUID, description: str) -> Any:
    statement = insert(api_keys).values(id=uuid4(), workspace_id=workspace, principal_id=principal)
    return statement.values(sha256=_digest(key), prefix=key[:_SHOWN_CHARACTERS], description=description)


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
