"""How the readings that people have settled are stored with a document."""

from collections.abc import Mapping

from citewell.v1.tables_pb2 import Reading

Readings = Mapping[str, Reading.ValueType]  # by column; totals have no column
Settled = Mapping[str, Readings]  # by `table_key`


def table_key(sheet: str, place_in_sheet: int) -> str:
    """No sheet's name has a slash."""
    return f"{sheet}/{place_in_sheet}"


def readings_for(settled: Settled, sheet: str, place_in_sheet: int) -> Readings:
    """What 0.1.0 stored under a sheet's name was settled for all its rows, so it holds for each table."""
    return {**settled.get(sheet, {}), **settled.get(table_key(sheet, place_in_sheet), {})}
