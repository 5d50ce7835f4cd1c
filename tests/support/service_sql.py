"""Runs SQL in a service's own schema, to set up what no API can, such as a row that is a day old."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import text

from citewell_common.database.connection import Database


def sql(stack, service, statement):
    """Return the statement's rows."""
    return in_transaction(stack, service, lambda connection: connection.execute(text(statement)).all())


def in_transaction(stack, service, work):
    """Call `work` with a connection. It runs in a thread, since Playwright keeps a loop in this one."""

    async def run():
        database = Database(stack.setting(service, "database_url"), service)
        try:
            async with database.transaction() as transaction:
                return await transaction.run_sync(work)
        finally:
            await database.aclose()

    with ThreadPoolExecutor() as threads:
        return threads.submit(asyncio.run, run()).result()
