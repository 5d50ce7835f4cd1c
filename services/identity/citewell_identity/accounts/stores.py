"""Groups, users and service accounts as resources."""

from typing import TypeVar
from uuid import UUID

from google.protobuf.field_mask_pb2 import FieldMask
from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import FailedPrecondition
from citewell.v1.groups_pb2 import Group
from citewell.v1.roles_pb2 import ROLE_ADMIN, ROLE_MEMBER
from citewell.v1.service_accounts_pb2 import ServiceAccount
from citewell.v1.users_pb2 import User
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Row
from citewell_common.database.tables import any_of, not_found
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import name_key, named, resources
from citewell_identity.accounts import rules
from citewell_identity.accounts.subjects import GROUP, SERVICE_ACCOUNT, USER
from citewell_identity.tables import directory, memberships

Account = TypeVar("Account", User, ServiceAccount)


class Groups(ResourceStore[Group]):
    kind = GROUP


class _Accounts(ResourceStore[Account]):
    kept_apart = ("groups",)

    async def prepare(self, caller: Caller, resource: Account, before: Account | None) -> None:
        resource.role = resource.role or ROLE_MEMBER
        if before and before.disabled and not resource.HasField("disabled"):
            resource.disabled = True
        groups = await self._database.all(named(GROUP, caller.workspace, resource.groups))
        found = {group.name_key: group.name for group in groups}
        for name in resource.groups:
            if name_key(name) not in found:
                raise not_found("group", name)
        resource.groups[:] = [found[key] for key in sorted(found)]

    async def saved(self, transaction: AsyncConnection, caller: Caller, row: Row, resource: Account) -> None:
        if row.id == caller.id and (resource.role != ROLE_ADMIN or resource.disabled):
            raise FailedPrecondition("you can't take the admin role from yourself; ask another admin")
        await rules.after_change(transaction, row)
        groups = named(GROUP, caller.workspace, resource.groups).with_for_update(key_share=True, read=True)
        wanted = [group.id for group in await transaction.execute(groups)]
        theirs = memberships.c.principal_id == row.id
        await transaction.execute(
            delete(memberships).where(theirs, ~(memberships.c.group_id == any_of(wanted)))
        )
        if rows := [
            {"principal_id": row.id, "group_id": group, "workspace_id": caller.workspace} for group in wanted
        ]:
            await transaction.execute(insert(memberships).on_conflict_do_nothing(), rows)

    async def complete(self, by_id: dict[UUID, Account]) -> None:
        is_managed = memberships.c.is_provisioned | memberships.c.provider_id.is_not(None)
        query = (
            select(memberships.c.principal_id, resources.c.name, is_managed)
            .join(resources, resources.c.id == memberships.c.group_id)
            .where(memberships.c.principal_id == any_of(by_id))
            .order_by(resources.c.name_key)
        )
        for principal_id, group, managed in await self._database.all(query):
            account = by_id[principal_id]
            account.groups.append(group)
            if managed and isinstance(account, User):
                account.managed_groups.append(group)

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        if row.id == caller.id:
            raise FailedPrecondition("you can't delete your own account; ask another admin")
        await rules.before_deletion(transaction, row)


class Users(_Accounts[User]):
    kind = USER

    def merge(self, before: User, given: User, mask: FieldMask) -> User:
        """Refuse an edit of what a directory or a provider has set."""
        edited = super().merge(before, given, mask)
        # Unlike a copy that was read from here, a hand-written manifest leaves these out without meaning to.
        if "*" in mask.paths and not given.etag:
            edited.groups.extend(before.managed_groups)
            if before.provisioned:
                edited.display_name = edited.display_name or before.display_name
                edited.email = edited.email or before.email
        _refuse_managed_changes(before, edited)
        return edited

    async def complete(self, by_id: dict[UUID, User]) -> None:
        await super().complete(by_id)
        for row in await self._database.all(select(directory.c.id).where(directory.c.id == any_of(by_id))):
            by_id[row.id].provisioned = True


def _refuse_managed_changes(stored: User, edited: User) -> None:
    for field in ("display_name", "email"):
        if stored.provisioned and getattr(edited, field) != getattr(stored, field):
            raise FailedPrecondition(
                f"the {field} of {stored.name!r} comes from your directory through SCIM; change it there"
            )
    kept = set(map(name_key, edited.groups))
    dropped = [group for group in stored.managed_groups if name_key(group) not in kept]
    if dropped:
        raise FailedPrecondition(
            f"{stored.name!r} is in the group {dropped[0]!r} through SCIM or your identity provider's claims;"
            " remove them from it there"
        )


class ServiceAccounts(_Accounts[ServiceAccount]):
    kind = SERVICE_ACCOUNT
