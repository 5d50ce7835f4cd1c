"""A connection to Postgres that can only read."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import asyncpg

from citewell.errors import DeadlineExceeded, FailedPrecondition, InvalidArgument
from citewell_common.transient import is_transient_connection_error, transient
from citewell_retrieval.data.databases.address import CONNECT_SECONDS, Address
from citewell_retrieval.data.rows import SECONDS, Rows, Statement, type_named

# For each column: schema, table, whether it is a view, the table's comment, its rows, column, type, comment,
# and whether the table shares rows with others by inheritance.
CATALOG = """
    SELECT nspname, relname, relkind IN ('v', 'm'), obj_description(c.oid, 'pg_class'),
        nullif(reltuples, -1)::bigint, attname, format_type(atttypid, atttypmod),
        col_description(c.oid, attnum),
        relkind != 'p' AND EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent))
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND attnum > 0 AND NOT attisdropped
        AND nspname !~ '^pg_' AND nspname != 'information_schema'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, attnum, 'SELECT')
    ORDER BY nspname != current_schema(), nspname, relname, attnum
"""
_SETTINGS = {
    "application_name": "citewell",
    "default_transaction_read_only": "on",
    "standard_conforming_strings": "on",  # as the checked SQL is written
    "statement_timeout": f"{SECONDS}s",
    "TimeZone": "UTC",
}
_SERVER_IS_AWAY = (
    asyncpg.AdminShutdownError,
    asyncpg.CannotConnectNowError,
    asyncpg.ConnectionDoesNotExistError,
    asyncpg.ConnectionFailureError,
    asyncpg.CrashShutdownError,
    asyncpg.TooManyConnectionsError,
)
_CASTS = {bool: "::boolean", int: "::bigint", float: "::numeric"}
_FROM_TEXT: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("int2", "int4", "int8"), int),
    **dict.fromkeys(("numeric", "float4", "float8"), Decimal),
    **dict.fromkeys(("timestamp", "timestamptz"), datetime.fromisoformat),
    "date": date.fromisoformat,
    "time": time.fromisoformat,
}


@contextmanager
def connected(address: Address) -> Iterator[Callable[[Statement, int], Rows]]:
    with asyncio.Runner() as runner:
        connection = runner.run(_connect(address))
        try:
            yield lambda statement, limit: runner.run(_fetch(connection, statement, limit))
        finally:
            connection.terminate()


async def _connect(address: Address) -> asyncpg.Connection:
    tls: Any = address.required_tls() or address.ssl_mode
    connect = partial(asyncpg.connect, host=address.host, port=address.port, user=address.user, ssl=tls)
    try:
        return await connect(
            database=address.database,
            password=address.password,
            timeout=CONNECT_SECONDS,
            server_settings=_SETTINGS,
        )
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        failure = FailedPrecondition(f"can't connect to {address.host}: {str(error) or 'no answer'}")
        raise transient(failure, when=_may_pass(error)) from None


async def _fetch(connection: asyncpg.Connection, statement: Statement, limit: int) -> Rows:
    """Postgres prepares only a single statement."""
    try:
        async with connection.transaction(readonly=True):
            prepared = await connection.prepare(
                statement.sql(lambda number, value: f"${number}{_cast(value)}")
            )
            arguments = map(
                _converted, statement.arguments, (each.name for each in prepared.get_parameters())
            )
            found: Any = await (await prepared.cursor(*arguments)).fetch(limit + 1)
            columns = prepared.get_attributes()
            types = [type_named(column.type.name) for column in columns]
            return Rows([column.name for column in columns], types).take(found, limit)
    except asyncpg.QueryCanceledError:
        raise DeadlineExceeded(f"the query took more than the limit of {SECONDS} seconds") from None
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, ArithmeticError, ValueError) as error:
        failure = InvalidArgument(f"the query failed: {' '.join(str(error).split())[:600]}")
        raise transient(failure, when=_may_pass(error)) from None


def _may_pass(error: Exception) -> bool:
    if isinstance(error, _SERVER_IS_AWAY):
        return True
    is_tls_missing = "rejected SSL upgrade" in str(error)  # asyncpg raises that as a ConnectionError
    return is_transient_connection_error(error) and not is_tls_missing


def _cast(value: object) -> str:
    """Many functions and operators take an integer, and no bigint."""
    return "::integer" if type(value) is int and abs(value) < 2**31 else _CASTS.get(type(value), "")


def _converted(value: object, wanted: str) -> object:
    return (
        _FROM_TEXT[wanted](str(value)) if isinstance(value, str | float) and wanted in _FROM_TEXT else value
    )
