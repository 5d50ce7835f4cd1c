"""What one search may see, and is asked to look at."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from uuid import UUID

from sqlalchemy import ColumnElement, Text, Uuid, and_, any_, bindparam, func, literal_column, select
from sqlalchemy.dialects.postgresql import ARRAY

from citewell.errors import PermissionDenied
from citewell.kinds import Kind
from citewell.v1.collections_pb2 import Collection
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of, not_found
from citewell_common.resources.table import granted_to, name_key, resources
from citewell_retrieval.access import SomeCaller, may_read_passages
from citewell_retrieval.tables import contents, documents

_SUMMARY = (
    *(
        func.array(select(column).where(contents.c.collection_id == resources.c.id).scalar_subquery()).label(
            label
        )
        for column, label in ((contents.c.space_id, "spaces"), (contents.c.language, "languages"))
    ),
    select(documents.c.id)
    .where(documents.c.collection_id == resources.c.id, documents.c.keywords_stale)
    .offset(literal_column("0"))  # or the planner may read the stale documents of all collections
    .exists()
    .label("reindexing"),
)
_NAMED = select(resources, granted_to(SomeCaller.subjects).label("readable"), *_SUMMARY).where(
    resources.c.workspace_id == SomeCaller.workspace,
    resources.c.kind == Kind(Collection).name,
    resources.c.name_key == any_(bindparam("names", type_=ARRAY(Text))),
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

    @property
    def form(self) -> ColumnElement[bool]:
        """Which documents it has, given `values`. Scopes share it, so statements can be built once."""
        return _form(by_path=bool(self.paths), by_metadata=bool(self.metadata))

    @cached_property
    def values(self) -> dict[str, object]:
        return SomeCaller.values(self.caller) | {
            "collections": list(self.names),
            "patterns": ["%".join(map(_escaped, pieces)) for pieces in self.path_patterns],
            "pairs": dict(self.metadata),
        }

    @property
    def documents(self) -> ColumnElement[bool]:
        return self.form.params(self.values)


@cache
def _form(*, by_path: bool, by_metadata: bool) -> ColumnElement[bool]:
    conditions = [
        documents.c.workspace_id == SomeCaller.workspace,
        documents.c.collection_id == any_of(bindparam("collections", type_=ARRAY(Uuid))),
        may_read_passages(SomeCaller()),
    ]
    if by_path:
        conditions.append(documents.c.path.like(any_(bindparam("patterns", type_=ARRAY(Text)))))
    if by_metadata:
        conditions.append(documents.c.metadata.contains(bindparam("pairs", type_=documents.c.metadata.type)))
    return and_(*conditions)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_")


async def readable_collections(
    database: Database, caller: Caller, names: Sequence[str], *, skip_unreadable: bool = False
) -> list[Row]:
    values = SomeCaller.values(caller) | {"names": list(map(name_key, names))}
    found = {row.name_key: row for row in await database.all(_NAMED, values)}
    for name in names:
        row = found.get(name_key(name))
        if row and (row.readable or skip_unreadable):
            continue
        if row and caller.is_admin:
            raise PermissionDenied(f"{caller.name} is not a reader of collection {name!r}")
        raise not_found("collection", name)
    return [found[key] for key in dict.fromkeys(map(name_key, names)) if found[key].readable]
