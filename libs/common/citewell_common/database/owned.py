"""Rows that are private to whoever made them."""

from typing import Any

from sqlalchemy import Select, Table

from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import not_found, parse_id, scoped


def owned(table: Table, caller: Caller) -> Select[*tuple[Any, ...]]:
    return scoped(table, caller).where(table.c.owner_id == caller.id)


async def owned_row(database: Database, table: Table, caller: Caller, label: str, row_id: str) -> Row:
    row = await database.first(owned(table, caller).where(table.c.id == parse_id(row_id, label)))
    if row is None:
        raise not_found(label, row_id)
    return row
