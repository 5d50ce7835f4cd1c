"""Checks of the servers that the services use. Each connects as a service would."""

from contextlib import aclosing
from uuid import uuid4

import nats
from nats.js.errors import ServiceUnavailableError
from opensearchpy import AsyncOpenSearch
from sqlalchemy import text

from citewell.errors import FailedPrecondition
from citewell_cli.doctor.findings import Trouble
from citewell_cli.doctor.set_aside import check_nothing_is_set_aside
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database
from citewell_common.database.migrate import SCHEMAS, is_current
from citewell_common.settings import (
    BlobSettings,
    DatabaseSettings,
    NatsSettings,
    OpenSearchSettings,
    TemporalSettings,
)
from citewell_common.temporal import connect_temporal

_LEAST_PGVECTOR = 0, 8  # for scans that go on until a filter has let enough through
_ABOUT_POSTGRES = text("""
    SELECT split_part(current_setting('server_version'), ' ', 1) AS version,
        pg_is_in_recovery() AS is_standby,
        (SELECT coalesce(installed_version, default_version) FROM pg_available_extensions
            WHERE name = 'vector') AS pgvector,
        (SELECT sum(numbackends) FROM pg_stat_database) AS connections,
        CAST(current_setting('max_connections') AS int) AS most
""")


async def check_postgres() -> str:
    url = DatabaseSettings.from_environment().database_url.get_secret_value()
    async with aclosing(Database(url, "public")) as database:
        [about] = await database.all(_ABOUT_POSTGRES)
    if about.is_standby:
        raise Trouble("it is a read-only standby", "point CITEWELL_DATABASE_URL at the primary")
    if not about.pgvector or tuple(map(int, about.pgvector.split(".")[:2])) < _LEAST_PGVECTOR:
        raise Trouble(
            f"pgvector is {about.pgvector or 'missing'}",
            "install pgvector 0.8 or newer on the server; after an update, run ALTER EXTENSION vector UPDATE",
        )
    in_use = f"{about.connections} of {about.most} connections in use"
    if about.connections > 0.9 * about.most:
        raise Trouble(in_use, "raise max_connections: each replica of a service may open 12 to 16")
    for service in SCHEMAS:
        await _check_schema(url, service)
    await check_nothing_is_set_aside(url)
    return f"Postgres {about.version}, pgvector {about.pgvector}, {in_use}"


async def _check_schema(url: str, service: str) -> None:
    async with aclosing(Database(url, service)) as database:
        try:
            if not await database.with_schema(is_current):
                raise Trouble(f"the {service} schema is out of date", "run `citewell migrate`")
        except FailedPrecondition as error:
            raise Trouble(*str(error).split("; ", 1)) from None


async def check_opensearch() -> str:
    settings = OpenSearchSettings.from_environment()
    index = settings.opensearch_index
    async with AsyncOpenSearch(settings.opensearch_url.get_secret_value(), max_retries=0) as client:
        if not await client.indices.exists(index=index):
            raise Trouble(f"the index {index} is missing", "start the retrieval service, which rebuilds it")
        status = (await client.cluster.health(index=index))["status"]
        [about] = (await client.indices.get_settings(index=index, name="index.blocks.*,index.uuid")).values()
    if status == "red":
        raise Trouble("shards are lost", f"bring their nodes back, or delete {index} to have it rebuilt")
    if "true" in about["settings"]["index"].get("blocks", {}).values():
        raise Trouble(f"{index} takes no writes", "free disk space on its nodes, and lift index.blocks")
    return f"{index} is {status}"


async def check_temporal() -> str:
    client = await connect_temporal(TemporalSettings.from_environment())
    return f"the namespace {client.namespace} is there"


async def check_nats() -> str:
    async def give_up(error: Exception) -> None:
        raise error  # else it would go on trying, and then report only that there is no server

    url = NatsSettings.from_environment().nats_url.get_secret_value()
    async with await nats.connect(url, allow_reconnect=False, error_cb=give_up) as client:
        try:
            await client.jetstream().account_info()
        except ServiceUnavailableError:
            raise Trouble(
                "JetStream is off", "start NATS with --jetstream, and allow it to this account"
            ) from None
    return "JetStream is on"


async def check_blobs() -> str:
    blobs, key = Blobs(BlobSettings.from_environment().blob_url, "doctor"), str(uuid4())
    await blobs.put(key, b"test")
    await blobs.get(key)
    await blobs.delete(key)
    return "a file was written, read and deleted"
