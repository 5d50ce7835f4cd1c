"""The names by which grants refer to people, programs and groups."""

from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import ColumnElement, and_, func, or_, select, tuple_

from citewell.errors import InvalidArgument
from citewell.kinds import Kind
from citewell.v1.groups_pb2 import Group
from citewell.v1.service_accounts_pb2 import ServiceAccount
from citewell.v1.subjects_pb2 import SearchSubjectsRequest, SearchSubjectsResponse, Subject
from citewell.v1.users_pb2 import User
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.tables import any_of, not_found, scoped
from citewell_common.internal.v1.identity_pb2 import ResolveSubjectsResponse
from citewell_common.resources.table import name_key, of_kind, resources
from citewell_identity.tables import directory, memberships

GROUP, USER, SERVICE_ACCOUNT = Kind(Group), Kind(User), Kind(ServiceAccount)

EVERYONE = "everyone"
IS_ENABLED = resources.c.spec["disabled"].astext.is_distinct_from("true")
_BY_PREFIX = {kind.singular: kind for kind in (GROUP, USER, SERVICE_ACCOUNT)}
_PREFIXES = {kind.name: prefix for prefix, kind in _BY_PREFIX.items()}


def subject_name(kind: str, name: str) -> str:
    return f"{_PREFIXES[kind]}:{name}"


def has_email(address: str) -> ColumnElement[bool]:
    return func.lower(resources.c.spec["email"].astext) == address.lower()


class Subjects:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def resolve(
        self,
        caller: Caller,
        names: Iterable[str] = (),
        ids: Iterable[UUID] = (),
        *,
        skip_unknown: bool = False,
    ) -> ResolveSubjectsResponse:
        wanted = {name: _parse(name) for name in names}
        keys: dict[str, list[str]] = defaultdict(list)
        for kind, name in filter(None, wanted.values()):
            keys[kind.name].append(name_key(name))
        by_name = (and_(resources.c.kind == kind, resources.c.name_key.in_(keys[kind])) for kind in keys)
        by_id = and_(resources.c.kind.in_(_PREFIXES), resources.c.id == any_of(ids))
        rows = await self._database.all(scoped(resources, caller).where(or_(by_id, *by_name)))

        result = ResolveSubjectsResponse(
            names_by_id={str(row.id): subject_name(row.kind, row.name) for row in rows}
        )
        result.names_by_id[str(caller.workspace)] = EVERYONE
        found = {(row.kind, row.name_key): row.id for row in rows}
        for given, subject in wanted.items():
            subject_id = found.get((subject[0].name, name_key(subject[1]))) if subject else caller.workspace
            if subject and not subject_id:
                if not (row := await self._by_other_name(caller, *subject)):
                    if skip_unknown:
                        continue
                    raise not_found(subject[0].label, subject[1])
                subject_id, result.names_by_id[str(row.id)] = row.id, subject_name(row.kind, row.name)
            result.ids_by_name[given] = str(subject_id)
        return result

    async def search_subjects(self, caller: Caller, request: SearchSubjectsRequest) -> SearchSubjectsResponse:
        prefix, colon, rest = request.query.strip().partition(":")
        kinds, query = (
            ([_BY_PREFIX[prefix].name], rest)
            if colon and prefix in _BY_PREFIX
            else (_PREFIXES, request.query.strip())
        )
        shown = resources.c.spec["display_name"].astext
        fits = resources.c.name.icontains(query, autoescape=True) | shown.icontains(query, autoescape=True)
        exact_ids = await self._named_exactly(caller, kinds, query)
        is_exact = resources.c.id == any_of(exact_ids)
        found = scoped(resources, caller).where(resources.c.kind.in_(kinds), IS_ENABLED, fits | is_exact)
        order = is_exact.desc(), resources.c.kind, resources.c.name_key
        return SearchSubjectsResponse(
            subjects=[
                Subject(
                    name=subject_name(row.kind, row.name),
                    display_name=row.spec.get("display_name"),
                    exact=row.id in exact_ids,
                )
                for row in await self._database.all(found.order_by(*order).limit(20))
            ]
        )

    async def _named_exactly(self, caller: Caller, kinds: Iterable[str], name: str) -> list[UUID]:
        """Return the subjects that a grant to this name would reach, for each kind."""
        names = [subject_name(kind, name) for kind in kinds] if name.strip() else []
        found = await self.resolve(caller, names, skip_unknown=True)
        return [UUID(subject_id) for subject_id in found.ids_by_name.values()]

    async def addresses(self, workspace: UUID, names: Iterable[str]) -> list[str]:
        """Of the users among them, and in their groups."""
        wanted = [(kind.name, name_key(name)) for kind, name in filter(None, map(_parse, names))]
        is_named = (
            resources.c.workspace_id == workspace,
            tuple_(resources.c.kind, resources.c.name_key).in_(wanted),
        )
        ids = [row.id for row in await self._database.all(select(resources.c.id).where(*is_named))]
        members = select(memberships.c.principal_id).where(memberships.c.group_id == any_of(ids))
        users = of_kind(USER, workspace).where(
            or_(resources.c.id == any_of(ids), resources.c.id.in_(members))
        )
        known = (row.spec.get("email", row.name) for row in await self._database.all(users.where(IS_ENABLED)))
        return sorted({address for address in known if "@" in address})

    async def _by_other_name(self, caller: Caller, kind: Kind, name: str) -> Row | None:
        """A user by their address, or a group by the id that its directory has for it."""
        provisioned = scoped(directory, caller).where(directory.c.external_id == name)
        fits = (
            resources.c.id.in_(provisioned.with_only_columns(directory.c.id))
            if kind == GROUP
            else has_email(name)
        )
        rows = await self._database.all(of_kind(kind, caller.workspace).where(fits))
        return rows[0] if len(rows) == 1 else None


def _parse(subject: str) -> tuple[Kind, str] | None:
    """Nothing stands for everyone."""
    prefix, _, name = (part.strip() for part in subject.partition(":"))
    prefix = prefix.lower().replace("-", "_")
    if prefix == EVERYONE and not name:
        return None
    if prefix not in _BY_PREFIX or not name:
        raise InvalidArgument(
            f"{subject[:200]!r} must be everyone, group:NAME, user:EMAIL or service_account:NAME"
        )
    return _BY_PREFIX[prefix], name
