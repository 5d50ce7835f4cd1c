"""Finds the rows that services have set aside, and retries or discards them."""

from contextlib import aclosing

from sqlalchemy import Text, delete, func, select

from citewell.errors import InvalidArgument, NotFound
from citewell_cli.doctor.findings import Trouble
from citewell_cli.output import count
from citewell_common.database.connection import Database
from citewell_common.database.migrate import SCHEMAS
from citewell_common.outbox import outbox
from citewell_common.set_aside import is_set_aside, marks

_MAX_LISTED = 100  # for each service
_ADVICE = (
    "remove the cause, and run `citewell doctor --retry`; "
    "or give up a record of an outbox with `citewell doctor --discard NAME`"
)


async def check_nothing_is_set_aside(url: str) -> None:
    oldest = (
        select(marks, func.count().over().label("total")).order_by(marks.c.create_time).limit(_MAX_LISTED)
    )
    lines: list[str] = []
    total = 0
    for service in SCHEMAS:
        async with aclosing(Database(url, service)) as database:
            rows = await database.all(oldest)
        lines += (f"{service}/{row.kind}/{row.key}, since {row.create_time:%F}: {row.cause}" for row in rows)
        total += rows[0].total if rows else 0
    if total > len(lines):
        lines.append(f"and {total - len(lines):,} more")
    if total:
        raise Trouble("\n".join([f"{count(total, 'row')} set aside:", *lines]), _ADVICE)


async def retry_all(url: str) -> int:
    """Put every row back, and return how many there were."""
    total = 0
    for service in SCHEMAS:
        async with aclosing(Database(url, service)) as database:
            total += len(await database.all(delete(marks).returning(marks.c.key)))
    return total


async def discard(url: str, name: str) -> None:
    """Delete a record that is set aside in an outbox."""
    service, _, key = name.partition(f"/{outbox.name}/")
    if service not in SCHEMAS:
        raise InvalidArgument(f"{name!r} is not the name of an outbox's record, such as workflow/outbox/17")
    record = delete(outbox).where(
        outbox.c.number.cast(Text) == key, is_set_aside(outbox.name, outbox.c.number)
    )
    mark = delete(marks).where(marks.c.kind == outbox.name, marks.c.key == key)
    async with aclosing(Database(url, service)) as database, database.transaction() as transaction:
        await transaction.execute(record)
        if not (await transaction.execute(mark)).rowcount:
            raise NotFound(f"{name} is not set aside")
