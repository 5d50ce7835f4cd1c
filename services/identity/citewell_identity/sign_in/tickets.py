"""Secrets that work once. Each is known only within its purpose."""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, and_, delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell_common.database.connection import Row
from citewell_identity.accounts.callers import account_with
from citewell_identity.keys.storage import digest
from citewell_identity.tables import tickets


async def issue(
    transaction: AsyncConnection,
    purpose: str,
    secret: str,
    lifetime: timedelta,
    principal: UUID | None = None,
) -> bool:
    """False if it has been issued before."""
    await transaction.execute(delete(tickets).where(tickets.c.expire_time < func.now()))
    ticket = insert(tickets).values(
        sha256=digest(f"{purpose} {secret}"), principal_id=principal, expire_time=func.now() + lifetime
    )
    return bool(await transaction.scalar(ticket.on_conflict_do_nothing().returning(tickets.c.sha256)))


async def peek(transaction: AsyncConnection, purpose: str, secret: str) -> Row | None:
    """Return the account of a valid ticket, and leave the ticket unused."""
    principal = await transaction.scalar(select(tickets.c.principal_id).where(_is_valid(purpose, secret)))
    return await _account(transaction, principal)


async def redeem(transaction: AsyncConnection, purpose: str, secret: str) -> Row | None:
    """Use up a valid ticket, and return its account."""
    deletion = delete(tickets).where(_is_valid(purpose, secret)).returning(tickets.c.principal_id)
    return await _account(transaction, await transaction.scalar(deletion))


def _is_valid(purpose: str, secret: str) -> ColumnElement[bool]:
    return and_(tickets.c.sha256 == digest(f"{purpose} {secret}"), tickets.c.expire_time > func.now())


async def _account(transaction: AsyncConnection, principal: UUID | None) -> Row | None:
    return (await transaction.execute(account_with(principal))).first() if principal else None
