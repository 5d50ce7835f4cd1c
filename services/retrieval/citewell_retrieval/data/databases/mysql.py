"""A connection to MySQL or MariaDB that can only read."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import pymysql
from pymysql.constants import CR, ER, FIELD_TYPE

from citewell.errors import DeadlineExceeded, FailedPrecondition, InvalidArgument
from citewell_common.transient import is_transient_connection_error, transient
from citewell_retrieval.data.databases.address import CONNECT_SECONDS, Address
from citewell_retrieval.data.rows import SECONDS, Rows, Statement, type_named

# In the same form as Postgres's.
CATALOG = """
    SELECT table_schema, table_name, table_type = 'VIEW', nullif(table_comment, 'VIEW'), table_rows,
        column_name, column_type, column_comment, FALSE
    FROM information_schema.tables JOIN information_schema.columns USING (table_schema, table_name)
    WHERE table_schema = database() AND table_type != 'SEQUENCE' AND privileges LIKE '%select%'
    ORDER BY table_name, ordinal_position
"""
_TIMED_OUT = 1969, 3024  # MariaDB's, and MySQL's
_SERVER_IS_AWAY = ER.CON_COUNT_ERROR, ER.SERVER_SHUTDOWN, CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST
_TYPES = {code: held for name, code in vars(FIELD_TYPE).items() if (held := type_named(name)) is not str}


@contextmanager
def connected(address: Address) -> Iterator[Callable[[Statement, int], Rows]]:
    """By default PyMySQL allows neither a second statement nor LOAD DATA LOCAL."""
    try:
        connection = pymysql.connect(
            host=address.host,
            port=address.port,
            user=address.user,
            password=address.password.encode(),
            database=address.database,
            connect_timeout=CONNECT_SECONDS,
            read_timeout=SECONDS + CONNECT_SECONDS,
            sql_mode="ONLY_FULL_GROUP_BY",  # and no mode that changes how the checked SQL is read
            init_command="SET SESSION TRANSACTION READ ONLY",
            ssl=address.required_tls(),
            ssl_disabled=address.ssl_mode == "disable",
        )
    except pymysql.Error as error:
        failure = FailedPrecondition(f"can't connect to {address.host}: {error.args[-1]}")
        raise transient(failure, when=_may_pass(error)) from None
    with closing(connection):
        is_mariadb = "MariaDB" in connection.get_server_info()
        limit = f"max_statement_time = {SECONDS}" if is_mariadb else f"max_execution_time = {SECONDS * 1000}"
        connection.cursor().execute(f"SET {limit}, time_zone = '+00:00'")
        yield partial(_fetch, connection)


def _fetch(connection: Any, statement: Statement, limit: int) -> Rows:
    variables = [f"@argument{number}" for number in range(len(statement.arguments))]
    settings = ", ".join(f"{name} = %s" for name in ("sql_select_limit", *variables))
    try:
        cursor = connection.cursor(pymysql.cursors.SSCursor)
        cursor.execute(f"SET {settings}", [limit + 1, *statement.arguments])
        cursor.execute("PREPARE checked FROM %s", [statement.sql(lambda *_: "?")])
        cursor.execute("EXECUTE checked" + f" USING {', '.join(variables)}" * bool(variables))
        columns = cursor.description or ()
        types = [_TYPES.get(column[1], str) for column in columns]
        return Rows([column[0] for column in columns], types).take(cursor, limit)
    except pymysql.Error as error:
        if error.args[0] in _TIMED_OUT:
            raise DeadlineExceeded(f"the query took more than the limit of {SECONDS} seconds") from None
        failure = InvalidArgument(f"the query failed: {str(error.args[-1])[:600]}")
        raise transient(failure, when=_may_pass(error)) from None


def _may_pass(error: pymysql.Error) -> bool:
    if error.args[0] == CR.CR_CONN_HOST_ERROR:  # PyMySQL raises it for any error of the socket or of TLS
        return is_transient_connection_error(error.__context__ or error)
    return error.args[0] in _SERVER_IS_AWAY
