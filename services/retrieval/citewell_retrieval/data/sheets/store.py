"""Spreadsheets' tables: their files in the blob store, and their descriptions beside their documents."""

from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import Executable, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.codec import enum_name
from citewell.errors import Aborted, FailedPrecondition
from citewell.v1.tables_pb2 import Catalog, Reading, Table
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, Row
from citewell_retrieval.data import child
from citewell_retrieval.data.names import distinct, sql_name
from citewell_retrieval.data.sheets.settled import table_key
from citewell_retrieval.documents.auditing import audit_documents
from citewell_retrieval.documents.blobs import FILE, blob_key, tables_folder
from citewell_retrieval.editing.store import edited_text, lock_for_editing
from citewell_retrieval.editing.text import EditedText
from citewell_retrieval.parsing.child import Limits
from citewell_retrieval.parsing.content import File, UnreadableFile
from citewell_retrieval.search.scope import Scope
from citewell_retrieval.tables import documents, sheets

Rebuild = Callable[[Row, EditedText], Awaitable[None]]


@dataclass(frozen=True)
class StoredTable:
    table: Table
    document: Row  # with its row of `sheets`
    place: int

    @property
    def key(self) -> str:
        return f"{self.document.folder}{self.place}.parquet"

    @property
    def place_in_sheet(self) -> int:
        return sum(each.sheet == self.table.sheet for each in self.document.catalog.tables[: self.place])


@dataclass(frozen=True)
class Built:
    values: dict[str, Any]  # of its row in `sheets`
    warnings: list[str]

    def storing(self) -> Executable:
        statement = insert(sheets).values(self.values)
        return statement.on_conflict_do_update(index_elements=["document_id"], set_=self.values)


@dataclass(frozen=True)
class Sheets:
    database: Database
    blobs: Blobs
    limits: Limits

    async def build(self, document: Row, file: File, text: EditedText) -> Built:
        """Build the latest upload's tables, with what was settled before. Raises `UnreadableFile`."""
        earlier = await self.database.first(select(sheets).where(sheets.c.document_id == document.id))
        return await self._build(document, document.revision, file, earlier.settled if earlier else {}, text)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[tuple[AsyncConnection, Rebuild]]:
        """Open a transaction in which a locked document's tables can be rebuilt. Their old files then go."""
        old_folders: list[str] = []

        async def rebuild(document: Row, text: EditedText) -> None:
            query = select(sheets).where(sheets.c.document_id == document.id)
            if old := (await transaction.execute(query)).first():
                await self._rebuild(transaction, document, old, text)
                old_folders.append(old.folder)

        async with self.database.transaction() as transaction:
            yield transaction, rebuild
        for folder in old_folders:
            await self.blobs.delete_all(folder)

    async def settle(
        self, caller: Caller, stored: StoredTable, column: str, reading: Reading.ValueType
    ) -> None:
        settled = deepcopy(stored.document.settled)
        settled.setdefault(table_key(stored.table.sheet, stored.place_in_sheet), {})[column] = reading
        unchanged = update(sheets).where(
            sheets.c.document_id == stored.document.id, sheets.c.folder == stored.document.folder
        )
        # A column's name is text from the document, so the audit log gets its number.
        names = [each.name for each in stored.table.columns]
        details = {
            "column": str(names.index(column) + 1) if column else "",
            "reading": enum_name(Reading, reading),
        }
        async with self.transaction() as (transaction, rebuild):
            document = await lock_for_editing(transaction, stored.document.id)
            if not (await transaction.execute(unchanged.values(settled=settled))).rowcount:
                raise Aborted(f"{document.path} has been changed meanwhile; try again")
            await rebuild(document, await edited_text(transaction, self.blobs, document))
            await audit_documents(
                transaction, caller, stored.table.collection, "table.settle", [document], **details
            )

    async def _rebuild(self, transaction: AsyncConnection, document: Row, old: Row, text: EditedText) -> None:
        file = File(await self.blobs.get(blob_key(document.workspace_id, document.live_revision, FILE)))
        try:
            built = await self._build(document, document.live_revision, file, old.settled, text)
        except UnreadableFile as error:
            raise FailedPrecondition(f"{document.path} can't be read again: {error}") from None
        await transaction.execute(built.storing())
        others = [each for each in document.warnings if each not in _doubts_in(old.catalog)]
        warnings = list(dict.fromkeys([*others, *built.warnings]))
        await transaction.execute(
            update(documents).where(documents.c.id == document.id).values(warnings=warnings)
        )

    async def _build(
        self, document: Row, revision: UUID, file: File, settled: dict[str, Any], text: EditedText
    ) -> Built:
        loaded, warnings = await child.load_sheets(self.limits, document.ending, file, settled, text)
        folder = f"{tables_folder(document.workspace_id, revision)}{uuid4()}/"
        for place, (_, content) in enumerate(loaded):
            await self.blobs.put(f"{folder}{place}.parquet", content)
        values = {"document_id": document.id, "workspace_id": document.workspace_id, "folder": folder}
        catalog = Catalog(tables=[table for table, _ in loaded])
        return Built(values | {"catalog": catalog, "settled": settled}, warnings + _doubts_in(catalog))

    async def readable(self, scope: Scope) -> list[StoredTable]:
        """Return the tables in scope. A name must mean one table, whatever a run's filters leave out."""
        own = sheets.c["folder", "catalog", "settled"]
        unfiltered = Scope(scope.caller, scope.collections)
        query = (
            select(documents, *own, scope.form.label("in_scope"))
            .join_from(documents, sheets)
            .where(unfiltered.form)
            .order_by(documents.c.create_time, documents.c.path)
        )
        rows = await self.database.all(query, scope.values)
        found = [
            StoredTable(table, row, place) for row in rows for place, table in enumerate(row.catalog.tables)
        ]
        for collection, name in scope.names.items():
            _name([each for each in found if each.document.collection_id == collection], name)
        return [each for each in found if each.document.in_scope]


def _doubts_in(catalog: Catalog) -> list[str]:
    return [doubt.message for table in catalog.tables for doubt in table.doubts]


def _name(stored: Sequence[StoredTable], collection: str) -> None:
    """Name each table after its file, its sheet if the file has several, and its folders if need be.

    A sheet's further tables are numbered last, so that they take no other table's name.
    """

    def name_of(each: StoredTable, *, in_full: bool) -> str:
        path = PurePosixPath(each.document.path)
        has_other_sheets = any(other.sheet != each.table.sheet for other in each.document.catalog.tables)
        sheet = each.table.sheet if has_other_sheets else ""
        return sql_name(f"{path.parent if in_full else ''} {path.stem} {sheet}") or "table"

    main = [each for each in stored if not each.place_in_sheet]
    in_order = [*main, *(each for each in stored if each.place_in_sheet)]
    short = Counter(name_of(each, in_full=False) for each in main)
    names = distinct(name_of(each, in_full=short[name_of(each, in_full=False)] > 1) for each in in_order)
    for each, name in zip(in_order, names, strict=True):
        each.table.MergeFrom(Table(name=name, collection=collection, document=each.document.path))
