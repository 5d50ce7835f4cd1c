"""What has been spent on models, summed by day."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from opentelemetry import metrics
from sqlalchemy import delete, false, func, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.codec import enum_name
from citewell.errors import InvalidArgument, OutOfRange, PermissionDenied
from citewell.v1.roles_pb2 import PERMISSION_AUDIT
from citewell.v1.runs_pb2 import Usage
from citewell.v1.usage_pb2 import SummarizeUsageRequest, SummarizeUsageResponse, UsageDimension, UsageRow
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import any_of
from citewell_common.internal.v1.identity_pb2 import Record, Spending
from citewell_common.usage import MAX_COST_PER_CALL, is_possible_count
from citewell_identity.accounts.subjects import Subjects
from citewell_identity.keys.visitors import is_key_of
from citewell_identity.tables import api_keys, memberships, usage, usage_receipts

_SUMS = ("calls", "input_tokens", "output_tokens", "total_tokens", "cost")
_MAX_ROWS = 50_000

_meter = metrics.get_meter(__name__)
_tokens = _meter.create_counter("citewell.model.tokens", "{token}")
_cost = _meter.create_counter("citewell.model.cost")


async def _charge_visitors_to_accounts(transaction: AsyncConnection, calls: Sequence[Spending]) -> None:
    keys = or_(false(), *(is_key_of(UUID(principal)) for principal in {call.principal_id for call in calls}))
    for key in await transaction.execute(select(api_keys).where(keys)):
        for call in (call for call in calls if UUID(call.principal_id).bytes[:8] == key.id.bytes[:8]):
            call.principal_id = str(key.principal_id)


def _refuse_if_impossible(call: Spending) -> None:
    for tokens in (call.usage.input_tokens, call.usage.output_tokens, call.usage.total_tokens):
        if not is_possible_count(tokens):
            raise InvalidArgument(f"model {call.model!r} reported {tokens:,} tokens, which no call can take")
    if not 0 <= call.usage.cost <= MAX_COST_PER_CALL:
        raise InvalidArgument(f"a call to model {call.model!r} can't have cost {call.usage.cost}")


async def count(transaction: AsyncConnection, workspace: UUID, records: Sequence[Record]) -> None:
    for record in records:
        _refuse_if_impossible(record.spending)
    receipts = insert(usage_receipts).values([{"id": UUID(record.id)} for record in records])
    new = set(await transaction.scalars(receipts.on_conflict_do_nothing().returning(usage_receipts.c.id)))
    calls = [record.spending for record in records if UUID(record.id) in new]
    await _charge_visitors_to_accounts(transaction, calls)
    groups: dict[UUID, list[UUID]] = defaultdict(list)
    theirs = memberships.c.principal_id == any_of({UUID(call.principal_id) for call in calls})
    for membership in await transaction.execute(select(memberships).where(theirs)):
        groups[membership.principal_id].append(membership.group_id)
    totals: dict[tuple[Any, ...], list[Any]] = {}
    for call in calls:
        account, used = UUID(call.principal_id), call.usage
        amounts = 1, used.input_tokens, used.output_tokens, used.total_tokens, Decimal(str(used.cost))
        for subject in (account, workspace, *groups[account]):
            what = call.time.ToDatetime().date(), call.agent, call.workflow, call.model
            key = subject, *what, workspace, subject not in (account, workspace)
            totals[key] = [sum(pair) for pair in zip(totals.get(key, [0] * len(_SUMS)), amounts, strict=True)]
    if totals:
        statement = insert(usage)
        added = {name: usage.c[name] + statement.excluded[name] for name in _SUMS}
        rows = [dict(zip(usage.c.keys(), (*key, *totals[key]), strict=True)) for key in sorted(totals)]
        await transaction.execute(
            statement.on_conflict_do_update(constraint=usage.primary_key, set_=added), rows
        )
    for call in calls:
        _tokens.add(call.usage.input_tokens, {"model": call.model, "direction": "input"})
        _tokens.add(call.usage.output_tokens, {"model": call.model, "direction": "output"})
        _cost.add(call.usage.cost, {"model": call.model})


@dataclass(frozen=True)
class UsageService:
    database: Database
    subjects: Subjects

    async def summarize_usage(self, caller: Caller, request: SummarizeUsageRequest) -> SummarizeUsageResponse:
        by = list(dict.fromkeys(enum_name(UsageDimension, each) for each in request.by))
        today = datetime.now(UTC).date()
        days = _day(request.first_day, today.replace(day=1)), _day(request.last_day, today)
        columns = [usage.c.get(name, usage.c.subject_id).label(name) for name in by]
        query = select(*columns, *(func.coalesce(func.sum(usage.c[name]), 0).label(name) for name in _SUMS))
        query = query.where(
            usage.c.workspace_id == caller.workspace, usage.c.day.between(*days), _whose(caller, by)
        )
        query = query.group_by(*columns).order_by(func.sum(usage.c.total_tokens).desc(), *columns)
        rows = [row._asdict() for row in await self.database.all(query.limit(_MAX_ROWS + 1))]
        if len(rows) > _MAX_ROWS:
            raise OutOfRange(f"there are more than {_MAX_ROWS:,} rows; ask for fewer days or dimensions")
        ids = {value for row in rows for value in row.values() if isinstance(value, UUID)}
        names = (await self.subjects.resolve(caller, ids=ids)).names_by_id
        reply = SummarizeUsageResponse()
        for row in rows:
            labels: dict[str, Any] = {name: str(row[name]) for name in by}
            labels |= {
                name: names.get(labels[name], labels[name]) for name in {"user", "group"} & labels.keys()
            }
            tokens: dict[str, Any] = {name: int(row[name]) for name in _SUMS[1:-1]}
            used = Usage(**tokens, cost=float(row["cost"]))
            reply.rows.append(UsageRow(**labels, calls=int(row["calls"]), usage=used))
        return reply

    async def forget_old_receipts(self) -> None:
        """An outbox repeats a record only if its service died just after delivering it."""
        await self.database.execute(
            delete(usage_receipts).where(usage_receipts.c.create_time < func.now() - timedelta(days=30))
        )


def _whose(caller: Caller, by: list[str]) -> Any:
    if "user" in by and "group" in by:
        raise InvalidArgument("by can have user or group, but not both")
    if not (caller.is_admin or caller.may(PERMISSION_AUDIT)):
        if "group" in by:
            raise PermissionDenied("only administrators and auditors get usage by group")
        return usage.c.subject_id == caller.id
    if "user" in by:
        return ~usage.c.is_group & (usage.c.subject_id != caller.workspace)
    return usage.c.is_group if "group" in by else usage.c.subject_id == caller.workspace


def _day(text: str, default: date) -> date:
    try:
        return date.fromisoformat(text.strip()) if text else default
    except ValueError:
        raise InvalidArgument(f"{text[:40]!r} must be a day such as 2030-01-31") from None
