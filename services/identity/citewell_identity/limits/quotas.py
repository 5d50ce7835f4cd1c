"""Quotas as resources, and what they mean for a caller."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument
from citewell.kinds import Kind
from citewell.v1.quotas_pb2 import Quota
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of
from citewell_common.internal.v1.identity_pb2 import Rate
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import resources
from citewell_identity.accounts.subjects import EVERYONE, subject_name
from citewell_identity.tables import quotas, usage

_LIMITS = ("monthly_tokens", "monthly_cost", "requests_per_minute")


class Quotas(ResourceStore[Quota]):
    kind = Kind(Quota)
    kept_apart = ("subject",)

    async def prepare(self, caller: Caller, resource: Quota, before: Quota | None) -> None:
        if not any(field.name in _LIMITS for field, _ in resource.ListFields()):
            raise InvalidArgument(f"a quota needs one of {', '.join(_LIMITS)}")
        found = await self._directory.resolve(caller, [resource.subject])
        resource.subject = found.names_by_id[found.ids_by_name[resource.subject]]

    async def saved(self, transaction: AsyncConnection, caller: Caller, row: Row, resource: Quota) -> None:
        found = await self._directory.resolve(caller, [resource.subject])
        subject = {"subject_id": UUID(found.ids_by_name[resource.subject])}
        statement = insert(quotas).values(id=row.id, workspace_id=row.workspace_id, **subject)
        await transaction.execute(statement.on_conflict_do_update(index_elements=["id"], set_=subject))

    async def complete(self, by_id: dict[UUID, Quota]) -> None:
        query = select(quotas, resources.c.kind, resources.c.name).where(quotas.c.id == any_of(by_id))
        for row in await self._database.all(
            query.outerjoin(resources, resources.c.id == quotas.c.subject_id)
        ):
            is_everyone = row.subject_id == row.workspace_id
            by_id[row.id].subject = subject_name(row.kind, row.name) if row.kind else EVERYONE * is_everyone


@dataclass(frozen=True)
class Standing:
    spent_quota: str
    cost_quota: str
    rates: list[Rate]


async def standing_of(database: Database, caller: Caller) -> Standing:
    theirs = select(resources, quotas.c.subject_id).join(quotas, quotas.c.id == resources.c.id)
    rows = await database.all(theirs.where(quotas.c.subject_id == any_of(caller.subjects)))
    rates = [
        Rate(
            counter=str(row.id if row.spec.get("pooled") else caller.id),
            per_minute=limit,
            source=f"quota {row.name!r}",
        )
        for row, _, limit in _in_force(rows, caller, "requests_per_minute")
    ]
    budgets = [(name, *each) for name in _LIMITS[:2] for each in _in_force(rows, caller, name)]
    spent = await _spent_this_month(database, [counted for _, _, counted, _ in budgets]) if budgets else {}
    used_up = (row.name for name, row, counted, limit in budgets if spent.get((counted, name), 0) >= limit)
    on_cost = (row.name for name, row, _, _ in budgets if name == "monthly_cost")
    return Standing(spent_quota=next(used_up, ""), cost_quota=next(on_cost, ""), rates=rates)


def _in_force(rows: Sequence[Row], caller: Caller, limit: str) -> Iterator[tuple[Row, UUID, Any]]:
    """Each with the subject whose use is counted, and its amount."""
    setting = [row for row in rows if limit in row.spec]
    yield from ((row, row.subject_id, row.spec[limit]) for row in setting if row.spec.get("pooled"))
    closeness = {caller.workspace: 0, caller.id: 2}
    if own := [row for row in setting if not row.spec.get("pooled")]:
        row = max(own, key=lambda row: (closeness.get(row.subject_id, 1), row.spec[limit]))
        yield row, caller.id, row.spec[limit]


async def _spent_this_month(database: Database, subjects: list[UUID]) -> dict[tuple[UUID, str], float]:
    sums = select(usage.c.subject_id, func.sum(usage.c.total_tokens), func.sum(usage.c.cost))
    since = usage.c.day >= datetime.now(UTC).date().replace(day=1)
    rows = await database.all(
        sums.where(usage.c.subject_id == any_of(subjects), since).group_by(usage.c.subject_id)
    )
    return {
        (row[0], name): float(amount) for row in rows for name, amount in zip(_LIMITS, row[1:], strict=False)
    }
