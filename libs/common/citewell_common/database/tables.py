"""What tables are made of."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from google.protobuf.message import Message
from sqlalchemy import (
    BindParameter,
    Column,
    ColumnElement,
    DateTime,
    Dialect,
    LargeBinary,
    Select,
    Table,
    TypeDecorator,
    Uuid,
    any_,
    func,
    literal,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.types import TypeEngine

from citewell.errors import NotFound
from citewell_common.auth.caller import Caller


class Proto(TypeDecorator[Any]):
    """A message in protobuf's binary form, which holds any text and survives new fields."""

    impl = LargeBinary
    cache_ok = True

    def __init__(self, message_type: type[Message]) -> None:
        super().__init__()
        self.message_type = message_type

    def process_bind_param(self, value: Message | None, dialect: Dialect) -> bytes | None:
        return None if value is None else value.SerializeToString()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Message | None:
        return None if value is None else self.message_type.FromString(value)


def required(name: str, column_type: Any, *constraints: Any, **options: Any) -> Column[Any]:
    return Column(name, column_type, *constraints, nullable=False, **options)


def subjects(name: str) -> Column[Any]:
    """The ids of users, service accounts and groups; the workspace's id stands for everyone."""
    return required(name, ARRAY(Uuid), default=[])


def timestamp(name: str) -> Column[datetime]:
    return required(name, DateTime(timezone=True), server_default=func.now())


def scoped(table: Table, caller: Caller) -> Select[*tuple[Any, ...]]:
    """Where every query on a caller's behalf starts."""
    return select(table).where(table.c.workspace_id == caller.workspace)


def parse_id(text: str, label: str) -> UUID:
    try:
        return UUID(text)
    except ValueError:
        raise not_found(label, text) from None


def not_found(label: str, name: object) -> NotFound:
    """Also for what the caller may not see, so that its existence stays hidden."""
    return NotFound(f"{label} {str(name)[:300]!r} was not found")


def any_of(
    values: Iterable[UUID | str | int] | BindParameter[Any], item_type: type[TypeEngine[Any]] = Uuid
) -> ColumnElement[Any]:
    """For `column == any_of(ids)`. It is one parameter, so the list has no limit and one plan serves all."""
    return any_(values if isinstance(values, BindParameter) else literal(list(values), ARRAY(item_type)))
