"""What one search may see, and is asked to look at."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from sqlalchemy import ColumnElement, and_, exists, func, or_, select

from citewell.errors import PermissionDenied
from citewell.kinds import Kind
from citewell.v1.collections_pb2 import Collection
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of, not_found
from citewell_common.resources.table import name_key, named, resources, shared_with
from citewell_retrieval.access import may_read_passages
from citewell_retrieval.tables import contents, documents

_SUMMARY = (
    *(
        func.array(select(column).where(contents.c.collection_id == resources.c.id).scalar_subquery()).label(
            label
        )
        for column, label in ((contents.c.space_id, "spaces"), (contents.c.language, "languages"))
    ),
    exists()
    .where(documents.c.collection_id == resources.c.id, documents.c.keywords_stale)
    .label("reindexing"),
)


@dataclass(frozen=True)
class Scope:
    caller: Caller
    collections: list[Row]
    paths: Sequence[str] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def names(self) -> dict[UUID, str]:
        return {collection.id: collection.name for collection in self.collections}

    @property
    def spaces(self) -> set[UUID]:
        return {space for collection in self.collections for space in collection.spaces}

    @property
    def languages(self) -> set[str]:
        return {language for collection in self.collections for language in collection.languages}

    def setting(self, name: str) -> str | None:
        """Of the first collection that has it."""
        return next((str(each.spec[name]) for each in self.collections if name in each.spec), None)

    @property
    def path_patterns(self) -> list[list[str]]:
        """Each as the literal pieces between its wildcards."""
        paths = (
            unicodedata.normalize("NFC", path).removeprefix("./").strip("/") or "*" for path in self.paths
        )
        return [pattern.split("*") for path in paths for pattern in (path, f"{path}/*")]

    @cached_property
    def documents(self) -> ColumnElement[bool]:
        conditions = [
            documents.c.workspace_id == self.caller.workspace,
            documents.c.collection_id == any_of(collection.id for collection in self.collections),
            may_read_passages(self.caller),
        ]
        if self.paths:
            patterns = ("%".join(map(_escaped, pieces)) for pieces in self.path_patterns)
            conditions.append(or_(*(documents.c.path.like(pattern) for pattern in patterns)))
        if self.metadata:
            conditions.append(documents.c.metadata.contains(dict(self.metadata)))
        return and_(*conditions)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_")


async def readable_collections(
    database: Database, caller: Caller, names: Sequence[str], *, skip_unreadable: bool = False
) -> list[Row]:
    query = named(Kind(Collection), caller.workspace, names).add_columns(
        shared_with(caller).label("readable"), *_SUMMARY
    )
    found = {row.name_key: row for row in await database.all(query)}
    for name in names:
        row = found.get(name_key(name))
        if row and (row.readable or skip_unreadable):
            continue
        if row and caller.is_admin:
            raise PermissionDenied(f"{caller.name} is not a reader of collection {name!r}")
        raise not_found("collection", name)
    return [found[key] for key in dict.fromkeys(map(name_key, names)) if found[key].readable]
