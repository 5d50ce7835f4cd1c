"""Data sources as resources."""

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Executable, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import InvalidArgument, PermissionDenied
from citewell.kinds import Kind
from citewell.v1.data_sources_pb2 import DataSource, RefreshDataSourceRequest
from citewell.v1.tables_pb2 import Catalog
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found
from citewell_common.deletions import report_deleted_origins
from citewell_common.identity import Identity
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import named, resources, shared_with
from citewell_common.secrets import Secrets
from citewell_retrieval.data import child
from citewell_retrieval.data.databases.address import Address
from citewell_retrieval.tables import catalogs


class DataSources(ResourceStore[DataSource]):
    kind = Kind(DataSource)

    def __init__(self, database: Database, identity: Identity) -> None:
        super().__init__(database, identity)
        self._secrets = Secrets(identity)

    async def prepare(self, caller: Caller, resource: DataSource, before: DataSource | None) -> None:
        now = Address.of(resource.url, "")
        if before and not resource.HasField("password") and Address.of(before.url, "").host != now.host:
            raise InvalidArgument("the stored password is not sent to another host; give the password again")

    async def saved(
        self, transaction: AsyncConnection, caller: Caller, row: Row, resource: DataSource
    ) -> None:
        is_new = resource.HasField("password")
        address = Address.of(resource.url, resource.password) if is_new else await self.address_of(row)
        await transaction.execute(_storing(row, await child.read_catalog(address, resource)))
        if is_new:
            await self._secrets.put(_key_of(row), resource.password)

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        await self._secrets.put(_key_of(row), None)
        await report_deleted_origins(transaction, row.workspace_id, [row.id])

    async def refresh_data_source(self, caller: Caller, request: RefreshDataSourceRequest) -> Empty:
        row = await self.find(caller, request.name)
        catalog = await child.read_catalog(await self.address_of(row), self.spec_of(row))
        async with self._database.transaction() as transaction:
            unchanged = select(resources).where(resources.c.id == row.id, resources.c.version == row.version)
            if (
                await transaction.execute(unchanged.with_for_update())
            ).first():  # or new masks would be undone
                await transaction.execute(_storing(row, catalog))
        return Empty()

    async def readable(self, caller: Caller, name: str) -> Row:
        """With its catalog. Being an administrator is not enough."""
        query = named(self.kind, caller.workspace, [name]).join(catalogs)
        row = await self._database.first(
            query.add_columns(catalogs.c.catalog, shared_with(caller).label("is_shared"))
        )
        if row and row.is_shared:
            return row
        if row and caller.is_admin:
            raise PermissionDenied(f"{caller.name} is not a reader of data source {name!r}")
        raise not_found(self.kind.label, name)

    async def address_of(self, row: Row) -> Address:
        return Address.of(row.spec["url"], await self._secrets.get(_key_of(row)) or "")


def _key_of(row: Row) -> str:
    return f"data-sources/{row.id}"


def _storing(row: Row, catalog: Catalog) -> Executable:
    for table in catalog.tables:
        table.data_source, table.dialect = row.name, Address.of(row.spec["url"], "").dialect
    statement = insert(catalogs).values(id=row.id, workspace_id=row.workspace_id, catalog=catalog)
    return statement.on_conflict_do_update(index_elements=["id"], set_={"catalog": catalog})
