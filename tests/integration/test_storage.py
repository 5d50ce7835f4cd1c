import asyncio
from contextlib import aclosing
from importlib import import_module

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from citewell.v1.models_pb2 import PROVIDER_OPENAI, Model
from citewell_common.database.connection import Database
from citewell_common.outbox import outbox
from citewell_common.resources.table import resources
from citewell_common.set_aside import marks


@pytest.mark.parametrize("service", ["identity", "retrieval", "agent", "workflow"])
async def test_the_migrations_build_the_tables_that_the_code_describes(stack, service):
    shared = [resources.metadata, outbox.metadata, marks.metadata]
    described = [*shared, import_module(f"citewell_{service}.tables").metadata]
    made_at_run_time = ("alembic_", "vectors_")
    options = {"include_name": lambda name, kind, _: kind != "table" or not name.startswith(made_at_run_time)}
    database = Database(stack.setting(service, "database_url"), service)
    async with database.transaction() as connection:
        differences = await connection.run_sync(
            lambda plain: compare_metadata(MigrationContext.configure(plain, opts=options), described)
        )
    await database.aclose()
    assert differences == []


async def test_the_database_holds_no_key_in_the_clear(stack, admin, account, name):
    admin.apply(Model(name=name, provider=PROVIDER_OPENAI, model="m", api_key="hush-hush"))
    keys = ["hush-hush", account().key, stack.admin_key]
    database = Database(stack.setting("identity", "database_url"), "identity")
    tables = await database.all(text("SELECT tablename FROM pg_tables WHERE schemaname = 'identity'"))
    everything = str([await database.all(text(f"SELECT * FROM {table}")) for (table,) in tables])
    await database.aclose()
    assert name in everything
    assert not any(key in everything for key in keys)


async def test_a_connection_that_postgres_closed_while_it_was_idle_is_replaced(stack):
    url, own_process = stack.setting("agent", "database_url"), text("SELECT pg_backend_pid()")
    async with aclosing(Database(url, "agent")) as database, aclosing(Database(url, "agent")) as other:
        (process,) = await database.first(own_process)
        assert await other.first(text(f"SELECT pg_terminate_backend({process}, 30000)")) == (True,)
        assert await database.first(own_process) != (process,)


async def test_a_cancelled_statement_gives_its_connection_back(stack):
    async with aclosing(Database(stack.setting("agent", "database_url"), "agent", connections=1)) as database:
        for seconds in (0, 0.001, 0.01, 0.2):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(database.all(text("SELECT pg_sleep(60)")), seconds)
            assert await database.first(text("SELECT 7")) == (7,)


async def test_a_schema_from_a_later_release_is_refused(stack):
    url = stack.setting("agent", "database_url")
    environment = psutil.Process(stack.processes()["agent"]["pid"]).environ()
    async with aclosing(Database(url, "agent")) as database:
        await database.execute(text("INSERT INTO alembic_version VALUES ('agent_9999')"))
        try:
            refusals = [
                stack.refusal("serve", "agent", **environment),
                stack.refusal("serve", "agent", **environment, CITEWELL_MIGRATE="false"),
                stack.refusal("migrate", CITEWELL_DATABASE_URL=url),
                stack.run("doctor", check=False).stdout,
            ]
        finally:
            await database.execute(text("DELETE FROM alembic_version WHERE version_num = 'agent_9999'"))
    assert all("agent_9999, newer than this release knows" in each for each in refusals)
