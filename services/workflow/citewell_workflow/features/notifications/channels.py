"""Channels as resources."""

from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.kinds import Kind
from citewell.v1.channels_pb2 import Channel
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.egress import parsed_url
from citewell_common.identity import Identity
from citewell_common.resources.store import ResourceStore
from citewell_workflow.features.notifications.signing import SigningSecrets


class Channels(ResourceStore[Channel]):
    kind = Kind(Channel)

    def __init__(self, database: Database, identity: Identity, *, can_mail: bool) -> None:
        super().__init__(database, identity)
        self.secrets = SigningSecrets(identity)
        self._can_mail = can_mail

    async def prepare(self, caller: Caller, resource: Channel, before: Channel | None) -> None:
        if resource.url:
            parsed_url(resource.url)
            self.secrets.check(resource.secret, is_stored=bool(before and before.url))
        elif resource.secret:
            raise InvalidArgument("secret is for a channel that has a url")
        elif not self._can_mail:
            raise FailedPrecondition("e-mail needs CITEWELL_SMTP_URL, which is not set")

    async def saved(self, transaction: AsyncConnection, caller: Caller, row: Row, resource: Channel) -> None:
        await self.secrets.keep(row.id, resource.secret)

    async def deleting(self, transaction: AsyncConnection, caller: Caller, row: Row) -> None:
        await self.secrets.forget(row.id)
