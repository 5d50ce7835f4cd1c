"""Grants are written as names, such as `group:finance`, and stored as ids, so they survive a rename."""

from collections.abc import Iterable
from typing import Protocol
from uuid import UUID

from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.identity_pb2 import ResolveSubjectsResponse


class Directory(Protocol):
    async def resolve(
        self,
        caller: Caller,
        names: Iterable[str] = (),
        ids: Iterable[UUID] = (),
        *,
        skip_unknown: bool = False,
    ) -> ResolveSubjectsResponse: ...


def ids_of(names: Iterable[str], subjects: ResolveSubjectsResponse) -> list[UUID]:
    return list(dict.fromkeys(UUID(subjects.ids_by_name[name]) for name in names))


def names_of(ids: Iterable[UUID], subjects: ResolveSubjectsResponse) -> list[str]:
    """Leaves out those that have been deleted."""
    return [name for subject in ids if (name := subjects.names_by_id.get(str(subject)))]
