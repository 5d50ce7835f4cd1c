"""Audit entries and usage commit with the change that they record, and are then relayed to identity."""

from collections.abc import Awaitable, Callable

from sqlalchemy import BigInteger, Column, Identity, MetaData, Table, delete, select

from citewell_common.database.connection import Database
from citewell_common.database.tables import Proto, required
from citewell_common.internal.v1.identity_pb2 import DeliverRequest, Record
from citewell_common.service import Service

_BATCH = 200

outbox = Table(
    "outbox",
    MetaData(),
    Column("number", BigInteger, Identity(), primary_key=True),
    required("record", Proto(Record)),
)


def relay_outbox(
    service: Service, database: Database, deliver: Callable[[DeliverRequest], Awaitable[object]]
) -> None:
    async def relay() -> None:
        while rows := await database.all(select(outbox).order_by(outbox.c.number).limit(_BATCH)):
            await deliver(DeliverRequest(records=[row.record for row in rows]))
            await database.execute(delete(outbox).where(outbox.c.number.in_([row.number for row in rows])))

    service.every("relay the outbox", 1, relay)
