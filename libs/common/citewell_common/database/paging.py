"""Pages of a query. A token holds the last row's place in the order, so rows may come and go meanwhile."""

import base64
from collections.abc import Sequence
from typing import Any, Protocol

from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlalchemy import Column, Select, literal, tuple_

from citewell.errors import InvalidArgument
from citewell_common.database.connection import Database, Row

_DEFAULT_SIZE = 50
_MAX_SIZE = 500


class PageRequest(Protocol):
    page_size: int
    page_token: str


async def fetch_page(
    database: Database,
    query: Select[*tuple[Any, ...]],
    request: PageRequest,
    order: Sequence[Column[Any]],
    *,
    descending: bool = False,
) -> tuple[Sequence[Row], str]:
    """The rows, and the next page's token. The columns of `order` must together be unique."""
    if request.page_size < 0:
        raise InvalidArgument("page_size must not be negative")
    size = min(request.page_size or _DEFAULT_SIZE, _MAX_SIZE)
    if request.page_token:
        here, last = tuple_(*order), _place(request.page_token, order)
        query = query.where(here < last if descending else here > last)
    query = query.order_by(*(column.desc() if descending else column for column in order))
    rows = await database.all(query.limit(size + 1))
    if len(rows) <= size:
        return rows, ""
    place = [rows[size - 1]._mapping[column] for column in order]
    return rows[:size], base64.urlsafe_b64encode(to_json(place)).decode()


def _place(token: str, order: Sequence[Column[Any]]) -> Any:
    shape: Any = tuple.__class_getitem__(tuple(column.type.python_type for column in order))
    try:
        values = TypeAdapter(shape).validate_json(base64.urlsafe_b64decode(token))
    except ValueError:
        raise InvalidArgument("page_token is not one that this list gave") from None
    return tuple_(*(literal(value, column.type) for value, column in zip(values, order, strict=True)))
