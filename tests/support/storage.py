"""Looks into what a running Citewell has stored, and sets up what no API can, such as a day-old row."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx2
from sqlalchemy import text

from citewell_common.database.connection import Database


def sql(stack, service, statement):
    """Run the statement in the service's own schema, and return its rows."""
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


def places_with(stack, word):
    """Return every table that holds the word, every service whose blobs do, and `index` if that does."""
    return _tables_with(stack, word) | _blobs_with(stack, word) | _index_with(stack, word)


def _tables_with(stack, word):
    tables = sql(
        stack,
        "identity",
        "SELECT schemaname || '.' || tablename FROM pg_tables "
        "WHERE schemaname NOT IN ('pg_catalog', 'information_schema') AND tablename NOT LIKE 'vectors%'",
    )
    holds = f"row::text ~ '{word}|{word.encode().hex()}'"
    query = " UNION ALL ".join(
        f"(SELECT '{table}' FROM {table} AS row WHERE {holds} LIMIT 1)" for (table,) in tables
    )
    return {table for (table,) in sql(stack, "identity", query)}


def _blobs_with(stack, word):
    services = set()
    for path in (stack.home / "blobs").rglob("*"):
        try:
            if path.is_file() and word.encode() in path.read_bytes():
                services.add(path.relative_to(stack.home).parts[1])
        except FileNotFoundError:  # it was deleted meanwhile
            continue
    return services


def _index_with(stack, word):
    url = f"{stack.setting('retrieval', 'opensearch_url')}/_count"
    found = httpx2.get(url, params={"q": word}, trust_env=False, timeout=60).raise_for_status().json()
    return {"index"} if found["count"] else set()
