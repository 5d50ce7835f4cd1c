"""A service's own schema in Postgres."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

import asyncpg
import sqlalchemy
from sqlalchemy import Executable, make_url
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from citewell.errors import InvalidArgument, Unavailable
from citewell_common.database.migrate import migrate
from citewell_common.service import Service
from citewell_common.settings import DatabaseSettings

Row: TypeAlias = sqlalchemy.Row[*tuple[Any, ...]]

_NUL_IN_TEXT = ("22021", "22P05")
# Connection trouble, a deadlock or serialization failure, lack of resources, and a shutdown.
_PASSING_TROUBLE = ("08", "40", "53", "57P")


class Database:
    """Each statement commits by itself, in one round trip, unless it is sent through `transaction`."""

    def __init__(self, url: str, schema: str, server_settings: Mapping[str, str] | None = None) -> None:
        self._engine = create_async_engine(
            make_url(url).set(drivername="postgresql+asyncpg"),
            isolation_level="AUTOCOMMIT",
            pool_size=12,
            max_overflow=0,  # a connection that is opened for one burst costs more than waiting does
            hide_parameters=True,
            connect_args={"server_settings": {"search_path": f"{schema}, public", **(server_settings or {})}},
        )

    async def close(self) -> None:
        await self._engine.dispose()

    async def all(self, statement: Executable, values: Mapping[str, object] | None = None) -> Sequence[Row]:
        async with self._connection() as connection:
            return (await connection.execute(statement, values)).all()

    async def first(self, statement: Executable, values: Mapping[str, object] | None = None) -> Row | None:
        async with self._connection() as connection:
            return (await connection.execute(statement, values)).first()

    async def execute(
        self, statement: Executable, rows: Sequence[Mapping[str, object]] | None = None
    ) -> None:
        async with self._connection() as connection:
            await connection.execute(statement, rows)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        async with self._connection() as connection:
            await connection.execution_options(isolation_level="READ COMMITTED")
            async with connection.begin():
                yield connection

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[AsyncConnection]:
        try:
            async with self._engine.connect() as connection:
                yield connection
        except (OSError, PoolTimeoutError) as error:
            raise Unavailable("the database is unavailable") from error
        except (DBAPIError, asyncpg.PostgresError) as error:
            state = getattr(getattr(error, "orig", error), "sqlstate", None) or ""
            if state in _NUL_IN_TEXT:
                raise InvalidArgument("text must not contain the NUL character") from error
            if state.startswith(_PASSING_TROUBLE) or getattr(error, "connection_invalidated", False):
                raise Unavailable("the database is unavailable") from error
            raise


async def open_database(
    service: Service, settings: DatabaseSettings, server_settings: Mapping[str, str] | None = None
) -> Database:
    """Connects, and brings the service's schema up to date."""
    database = Database(settings.database_url.get_secret_value(), service.name, server_settings)
    service.on_stop(database.close)
    async with database.transaction() as connection:
        await connection.run_sync(migrate, service.name)
    return database
