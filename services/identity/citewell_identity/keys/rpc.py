from collections.abc import Sequence

from sqlalchemy import func, select, update

from citewell.v1.keys_pb2 import (
    CreateKeyRequest,
    GetCallerRequest,
    GetCallerResponse,
    Key,
    ListKeysRequest,
    ListKeysResponse,
    RevokeKeyRequest,
)
from citewell_common.audit import audit
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.database.paging import fetch_page
from citewell_common.database.tables import not_found, parse_id, scoped
from citewell_common.resources.grants import ids_of, names_of
from citewell_identity.accounts.subjects import Subjects
from citewell_identity.keys.storage import insertion, new_key
from citewell_identity.tables import api_keys, workspaces


class KeyService:
    def __init__(self, database: Database, subjects: Subjects) -> None:
        self._database = database
        self._subjects = subjects

    async def create_key(self, caller: Caller, request: CreateKeyRequest) -> Key:
        kind = request.WhichOneof("principal") or ""
        name = f"{kind}:{getattr(request, kind)}"
        [principal] = ids_of([name], await self._subjects.resolve(caller, [name]))
        secret = new_key()
        async with self._database.transaction() as transaction:
            statement = insertion(secret, caller.workspace, principal, request.description)
            row = (await transaction.execute(statement.returning(api_keys))).one()
            await audit(transaction, caller, "key.create", str(row.id), principal=name)
        [key] = await self._present(caller, [row])
        key.key = secret
        return key

    async def list_keys(self, caller: Caller, request: ListKeysRequest) -> ListKeysResponse:
        order = [api_keys.c.create_time, api_keys.c.id]
        rows, token = await fetch_page(
            self._database, scoped(api_keys, caller), request, order, descending=True
        )
        return ListKeysResponse(keys=await self._present(caller, rows), next_page_token=token)

    async def revoke_key(self, caller: Caller, request: RevokeKeyRequest) -> Key:
        query = scoped(api_keys, caller).where(api_keys.c.id == parse_id(request.id, "key"))
        async with self._database.transaction() as transaction:
            row = (await transaction.execute(query.with_for_update())).first()
            if row is None:
                raise not_found("key", request.id)
            if row.revoke_time is None:
                revocation = update(api_keys).where(api_keys.c.id == row.id).values(revoke_time=func.now())
                row = (await transaction.execute(revocation.returning(api_keys))).one()
                await audit(transaction, caller, "key.revoke", str(row.id))
        return (await self._present(caller, [row]))[0]

    async def get_caller(self, caller: Caller, request: GetCallerRequest) -> GetCallerResponse:
        [workspace] = await self._database.all(select(workspaces).where(workspaces.c.id == caller.workspace))
        subjects = await self._subjects.resolve(caller, ids=caller.groups)
        groups = sorted(name.removeprefix("group:") for name in names_of(caller.groups, subjects))
        return GetCallerResponse(
            principal=caller.name, workspace=workspace.name, role=caller.role, groups=groups
        )

    async def _present(self, caller: Caller, rows: Sequence[Row]) -> list[Key]:
        subjects = await self._subjects.resolve(caller, ids={row.principal_id for row in rows})
        return [
            Key(
                id=str(row.id),
                prefix=row.prefix,
                principal=subjects.names_by_id.get(str(row.principal_id), ""),
                description=row.description,
                create_time=row.create_time,
                revoke_time=row.revoke_time,
            )
            for row in rows
        ]
