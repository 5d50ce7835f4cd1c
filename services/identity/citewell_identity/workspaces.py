"""Creates the workspaces that the operator names, each with an administrator."""

from uuid import UUID, uuid4

from sqlalchemy import cast, select, text
from sqlalchemy.dialects.postgresql import JSON, JSONB, insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.v1.roles_pb2 import ROLE_ADMIN
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.resources.table import resources
from citewell_identity.accounts.subjects import SERVICE_ACCOUNT, subject_name
from citewell_identity.keys.storage import insertion, matches
from citewell_identity.tables import api_keys, workspaces

_ADMIN = "admin"


async def bootstrap(database: Database, name: str, key: str) -> None:
    """A key that is already known, even as revoked, changes nothing. So a new key is also the way back in."""
    async with database.transaction() as transaction:
        await transaction.execute(text("LOCK TABLE workspaces IN EXCLUSIVE MODE"))
        if await transaction.scalar(select(api_keys.c.id).where(matches(key))):
            return
        await transaction.execute(insert(workspaces).values(id=uuid4(), name=name).on_conflict_do_nothing())
        workspace = (
            await transaction.scalars(select(workspaces.c.id).where(workspaces.c.name == name))
        ).one()
        admin = await _administrator(transaction, workspace)
        await transaction.execute(insertion(key, workspace, admin.id, "From the server's settings"))
        await audit(transaction, admin, "workspace.bootstrap", name)


async def _administrator(transaction: AsyncConnection, workspace: UUID) -> Caller:
    new_id, spec = uuid4(), {"role": "admin"}
    restored = cast(resources.c.spec, JSONB).concat(spec)
    statement = (
        insert(resources)
        .values(id=new_id, workspace_id=workspace, owner_id=new_id, version=1, spec=spec)
        .values(kind=SERVICE_ACCOUNT.name, name=_ADMIN, name_key=_ADMIN)
        .on_conflict_do_update(
            index_elements=["workspace_id", "kind", "name_key"], set_={"spec": cast(restored, JSON)}
        )
    )
    admin_id = (await transaction.scalars(statement.returning(resources.c.id))).one()
    return Caller(admin_id, subject_name(SERVICE_ACCOUNT.name, _ADMIN), workspace, ROLE_ADMIN, ())
