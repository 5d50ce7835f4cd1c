"""Audit entries and usage commit with the change that they record, and are then relayed to identity."""

from collections.abc import Awaitable, Callable, Sequence

from google.protobuf.message import DecodeError
from opentelemetry import metrics
from opentelemetry.metrics import Observation
from sqlalchemy import BigInteger, Column, Identity, LargeBinary, MetaData, Table, delete, func, select

from citewell.errors import InvalidArgument
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import Proto, required
from citewell_common.internal.v1.identity_pb2 import DeliverRequest, Record
from citewell_common.service import Service
from citewell_common.set_aside import OUTAGES, is_set_aside, marks, set_aside
from citewell_common.telemetry import is_exported

Deliver = Callable[[DeliverRequest], Awaitable[object]]

_BATCH_SIZE = 200
_BATCHES_PER_ROUND = 25  # more records than a bulk import writes in the second between rounds

outbox = Table(
    "outbox",
    MetaData(),
    Column("number", BigInteger, Identity(), primary_key=True),
    required("record", Proto(Record)),
)

# It selects bytes, so that a damaged record doesn't fail the query.
_NEXT_BATCH = (
    select(outbox.c.number, outbox.c.record.cast(LargeBinary))
    .where(~is_set_aside(outbox.name, outbox.c.number))
    .order_by(outbox.c.number)
    .limit(_BATCH_SIZE)
)


def relay_outbox(service: Service, database: Database, deliver: Deliver) -> None:
    """Start the relay. Replicas need no lock, since each delivers in order and identity drops repeats."""
    relay = _Relay(database, deliver)
    metrics.get_meter(__name__).create_observable_gauge(
        "citewell.rows.set_aside", [lambda _: [Observation(relay.rows_set_aside)]], "{row}"
    )
    service.every("relay the outbox", 1, relay.run_round)


class _Relay:
    def __init__(self, database: Database, deliver: Deliver) -> None:
        self._database = database
        self._deliver = deliver
        self.rows_set_aside = 0  # by any of the service's jobs

    async def run_round(self) -> None:
        for _ in range(_BATCHES_PER_ROUND):
            if not (rows := await self._database.all(_NEXT_BATCH)):
                break
            await self._relay(rows)
        if is_exported("METRICS"):
            [[self.rows_set_aside]] = await self._database.all(select(func.count()).select_from(marks))

    async def _relay(self, rows: Sequence[Row]) -> None:
        """Deliver the rows. A batch that fails is halved until the rows at fault stand alone."""
        try:
            await self._deliver(DeliverRequest(records=[_parse(row.record) for row in rows]))
        except OUTAGES:
            raise
        except Exception as error:  # noqa: BLE001 - no record may hold up those behind it
            if len(rows) == 1:
                await set_aside(self._database, outbox.name, rows[0].number, error, keep_message=True)
                return
        else:
            await self._database.execute(
                delete(outbox).where(outbox.c.number.in_([row.number for row in rows]))
            )
            return
        middle = len(rows) // 2
        await self._relay(rows[:middle])
        await self._relay(rows[middle:])


def _parse(content: bytes) -> Record:
    try:
        return Record.FromString(content)
    except DecodeError:
        raise InvalidArgument("the record is damaged, and can't be parsed") from None
