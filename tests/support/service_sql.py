"""Runs SQL in a service's own schema, to set up what no API can, such as a row that is a day old."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import text

from citewell_common.database.connection import Database


def sql(stack, service, statement):
    """Return the statement's rows. It runs in a thread, since Playwright keeps a loop running in this one."""

    async def run():
        database = Database(stack.setting(service, "database_url"), service)
        try:
            return await database.all(text(statement))
        finally:
            await database.aclose()

    with ThreadPoolExecutor() as threads:
        return threads.submit(asyncio.run, run()).result()
