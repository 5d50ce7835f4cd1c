"""Checks that what a workflow or trigger names is there, and that whoever names it may use it."""

from collections.abc import Mapping
from dataclasses import dataclass

import grpc

from citewell.errors import InvalidArgument
from citewell.kinds import kind_named
from citewell.routes import reply_class, request_class, rpc_path
from citewell.v1.models_pb2 import PURPOSE_CHAT
from citewell.v1.runs_pb2 import Run
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.database.tables import not_found
from citewell_common.identity import Identity
from citewell_common.resources.table import named, shared_with


@dataclass(frozen=True)
class References:
    database: Database
    identity: Identity
    elsewhere: Mapping[str, grpc.aio.Channel]  # by kind, for those of other services
    can_mail: bool

    async def check_run(self, caller: Caller, run: Run) -> None:
        """That its agent or workflow is still there for the caller."""
        if run.agent or run.workflow:
            await self.check(caller, "Agent" if run.agent else "Workflow", run.agent or run.workflow)

    async def check(self, caller: Caller, kind_name: str, name: str) -> None:
        """Raises `NotFound` or `InvalidArgument`."""
        if kind_name == "Recipient":
            kind_name = "Subject" if ":" in name else "Channel"
            if kind_name == "Subject" and not self.can_mail:
                raise InvalidArgument(f"{name} can be told only by e-mail, and CITEWELL_SMTP_URL is not set")
        if kind_name == "Subject":
            await self.identity.resolve(caller, [name])
        elif kind_name == "Model":
            await self.identity.check_model(caller, name, PURPOSE_CHAT)
        elif kind_name in self.elsewhere:
            method = kind_named(kind_name).method("Get")
            request = request_class(method)
            get = self.elsewhere[kind_name].unary_unary(
                rpc_path(method), request.SerializeToString, reply_class(method).FromString
            )
            await get(request(name=name), metadata=caller.credentials)
        else:
            kind = kind_named(kind_name)
            query = named(kind, caller.workspace, [name])
            if not await self.database.first(query if caller.is_admin else query.where(shared_with(caller))):
                raise not_found(kind.label, name)
