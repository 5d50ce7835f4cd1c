"""A service's own schema in Postgres."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any, TypeAlias, TypeVar

import asyncpg
import sqlalchemy
from sqlalchemy import Connection, Executable, PoolProxiedConnection, event
from sqlalchemy.exc import DBAPIError, DisconnectionError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine
from sqlalchemy.util import greenlet_spawn

from citewell.errors import InvalidArgument, Unavailable
from citewell_common.database.migrate import migrate, require_current
from citewell_common.service import Service, once_available
from citewell_common.settings import DatabaseSettings

T = TypeVar("T")
Row: TypeAlias = sqlalchemy.Row[*tuple[Any, ...]]

_NUL_IN_TEXT = ("22021", "22P05")
# Connection trouble, a primary that has become a standby, a password that is being changed, a deadlock or
# serialization failure, lack of resources, and a shutdown.
_PASSING_TROUBLE = ("08", "25006", "28", "40", "53", "57P")


class Database:
    """Each statement commits by itself, in one round trip, unless it is sent through `transaction`."""

    def __init__(
        self, url: str, schema: str, server_settings: Mapping[str, str] | None = None, connections: int = 12
    ) -> None:
        self._schema = schema
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            isolation_level="AUTOCOMMIT",
            pool_size=connections,
            max_overflow=0,  # a connection that is opened for one burst costs more than waiting does
            hide_parameters=True,
            connect_args={
                "dsn": url,  # asyncpg reads it as libpq does, with `sslmode` and several hosts
                "server_settings": {"search_path": f"{schema}, public", **(server_settings or {})},
            },
        )
        event.listen(self._engine.sync_engine, "checkout", _replace_if_closed)

    async def aclose(self) -> None:
        await self._engine.dispose()

    async def with_schema(self, work: Callable[[Connection, str], T]) -> T:
        """For the functions of `migrate`."""
        async with self.transaction() as connection:
            return await connection.run_sync(work, self._schema)

    async def all(self, statement: Executable, values: Mapping[str, object] | None = None) -> Sequence[Row]:
        return await self._briefly(lambda connection: connection.execute(statement, values).all())

    async def first(self, statement: Executable, values: Mapping[str, object] | None = None) -> Row | None:
        return await self._briefly(lambda connection: connection.execute(statement, values).first())

    async def execute(
        self, statement: Executable, rows: Sequence[Mapping[str, object]] | None = None
    ) -> None:
        await self._briefly(lambda connection: connection.execute(statement, rows))

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        with _reaching_postgres():
            async with self._engine.connect() as connection:
                await connection.execution_options(isolation_level="READ COMMITTED")
                async with connection.begin():
                    yield connection

    async def _briefly(self, work: Callable[[Connection], T]) -> T:
        """In one greenlet. An `AsyncConnection` takes three and a task, which add 0.2 ms to a statement."""

        def with_a_connection() -> T:
            with _reaching_postgres(), self._engine.sync_engine.connect() as connection:
                return work(connection)

        return await greenlet_spawn(with_a_connection)


def _replace_if_closed(_connection: object, _record: object, pooled: PoolProxiedConnection) -> None:
    """Postgres may have restarted while it lay in the pool. A ping would cost a round trip."""
    if pooled.driver_connection and pooled.driver_connection.is_closed():
        raise DisconnectionError


@contextmanager
def _reaching_postgres() -> Iterator[None]:
    try:
        yield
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
    """Returns once the service's schema is up to date."""
    database = Database(settings.database_url.get_secret_value(), service.name, server_settings)
    service.on_stop(database.aclose)
    if settings.migrate:
        await database.with_schema(migrate)
    else:
        await once_available(partial(database.with_schema, require_current))
    return database
