"""What one search may see, and is asked to look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from uuid import UUID

from sqlalchemy import ColumnElement, Text, Uuid, and_, any_, bindparam, func, literal_column, select
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from citewell.errors import PermissionDenied
from citewell.kinds import Kind
from citewell.v1.collections_pb2 import Collection
from citewell.v1.search_pb2 import DocumentFilter
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of, not_found
from citewell_common.resources.table import granted_to, name_key, resources
from citewell_retrieval.access import SomeCaller, may_read_passages
from citewell_retrieval.search.filters import Conditions, combine
from citewell_retrieval.tables import IS_OUTDATED, contents, documents, row_blocks

_MOST_REVISIONS = 20_000  # OpenSearch takes 65,536 terms in one filter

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
    select(row_blocks.c.id)
    .where(row_blocks.c.collection_id == resources.c.id)
    .offset(literal_column("0"))
    .exists()
    .label("has_row_blocks"),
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
    filters: Sequence[DocumentFilter] = ()  # a document must pass them all
    # Those of its documents, if the keyword index can't tell them by date.
    revisions: list[UUID] | None = None
    # If it is narrowed to a few documents, their ids with their live revisions.
    only: Mapping[UUID, UUID] | None = None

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

    @cached_property
    def conditions(self) -> Conditions:
        return combine(self.filters)

    @property
    def form(self) -> ColumnElement[bool]:
        """Which documents it has, given `values`. Scopes share it, so statements can be built once."""
        conditions = self.conditions
        return _form(
            path_groups=len(conditions.path_groups),
            pairs=len(conditions.metadata_pairs),
            by_start=bool(conditions.modified_after),
            by_end=bool(conditions.modified_before),
            by_id=self.only is not None,
        )

    @cached_property
    def values(self) -> dict[str, object]:
        conditions = self.conditions
        patterns = {
            f"patterns_{index}": ["%".join(map(_escaped, pieces)) for pieces in group]
            for index, group in enumerate(conditions.path_groups)
        }
        pairs = {f"pair_{index}": dict([pair]) for index, pair in enumerate(conditions.metadata_pairs)}
        return SomeCaller.values(self.caller) | {
            "collections": list(self.names),
            "modified_after": conditions.modified_after,
            "modified_before": conditions.modified_before,
            "only": list(self.only or ()),
            **patterns,
            **pairs,
        }

    @property
    def documents(self) -> ColumnElement[bool]:
        return self.form.params(self.values)


@cache
def _form(*, path_groups: int, pairs: int, by_start: bool, by_end: bool, by_id: bool) -> ColumnElement[bool]:
    conditions = [
        documents.c.workspace_id == SomeCaller.workspace,
        documents.c.collection_id == any_of(bindparam("collections", type_=ARRAY(Uuid))),
        may_read_passages(SomeCaller()),
    ]
    for index in range(path_groups):
        conditions.append(documents.c.path.like(any_(bindparam(f"patterns_{index}", type_=ARRAY(Text)))))
    for index in range(pairs):
        conditions.append(documents.c.metadata.contains(bindparam(f"pair_{index}", type_=JSONB)))
    if by_start:
        conditions.append(documents.c.modified_time >= bindparam("modified_after"))
    if by_end:
        conditions.append(documents.c.modified_time < bindparam("modified_before"))
    if by_id:
        conditions.append(documents.c.id == any_of(bindparam("only", type_=ARRAY(Uuid))))
    return and_(*conditions)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_")


async def has_documents(database: Database, scope: Scope) -> bool:
    return bool(await database.first(select(documents.c.id).where(scope.documents).limit(1)))


async def with_exact_dates(database: Database, scope: Scope) -> Scope:
    """List the scope's revisions if it filters by date while the keyword index's dates are behind."""
    if not scope.conditions.has_dates:
        return scope
    behind = select(documents.c.id).where(documents.c.collection_id == any_of(scope.names), IS_OUTDATED)
    if not await database.first(behind.limit(1)):
        return scope
    rows = await database.all(select(documents.c.live_revision).where(scope.documents).limit(_MOST_REVISIONS))
    if len(rows) == _MOST_REVISIONS:
        return scope
    return replace(scope, revisions=[row.live_revision for row in rows if row.live_revision])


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
