import logging
from dataclasses import dataclass
from uuid import uuid4

from pydantic_ai.messages import ToolCallPart

from citewell.errors import CitewellError, FailedPrecondition, InvalidArgument, PermissionDenied, Unavailable
from citewell.v1.json_pb2 import Json
from citewell.v1.tools_pb2 import (
    AUTH_TYPE_OAUTH,
    AuthorizeToolRequest,
    AuthorizeToolResponse,
    ListToolFunctionsRequest,
    ListToolFunctionsResponse,
    TryToolRequest,
    TryToolResponse,
)
from citewell.values import unpacked
from citewell_agent.models import open_model
from citewell_agent.tools.builtin.catalogue import Builtins
from citewell_agent.tools.builtin.definition import saying
from citewell_agent.tools.calls import calls_from
from citewell_agent.tools.offers import Offers
from citewell_agent.tools.remote.access import NeedsAuthorization, chosen
from citewell_agent.tools.remote.oauth import OAuth
from citewell_agent.tools.remote.tools import RemoteTools
from citewell_agent.tools.review import review
from citewell_agent.tools.store import hash_of
from citewell_common.auth.caller import Caller
from citewell_common.identity import Identity
from citewell_common.internal.v1.calls_pb2 import (
    Authorization,
    FinishAuthorizationRequest,
    MakeCallRequest,
    MakeCallResponse,
    PrepareCallRequest,
    PrepareCallResponse,
    ReviewCallRequest,
    ReviewCallResponse,
)
from citewell_common.resources.table import may_edit
from citewell_common.transient import as_transient_failure
from citewell_common.web import Unanswered, can_wait_out

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ToolService:
    identity: Identity
    builtins: Builtins
    remote: RemoteTools
    offers: Offers
    oauth: OAuth

    async def list_tool_functions(
        self, caller: Caller, request: ListToolFunctionsRequest
    ) -> ListToolFunctionsResponse:
        return ListToolFunctionsResponse(
            functions=[each.offer for each in await self.offers.of_tool(caller, request.name)]
        )

    async def try_tool(self, caller: Caller, request: TryToolRequest) -> TryToolResponse:
        if not may_edit(caller, await self.remote.find(caller, request.name)):
            raise PermissionDenied(f"only its editors may try tool {request.name!r}")
        functions = await self.offers.of_tool(caller, request.name)
        [call] = calls_from(
            [ToolCallPart(request.function, request.arguments.text)], functions, unattended=False
        )
        if call.problem:
            return TryToolResponse(result=call.problem, failed=True)
        asked = MakeCallRequest(
            function=call.function, arguments=Json(text=call.arguments), idempotency_key=str(uuid4())
        )
        reply = await self.make_call(caller, asked)
        result = reply.outcome.text or reply.unavailable or reply.approval.prompt
        return TryToolResponse(result=result, failed=reply.outcome.failed or not reply.HasField("outcome"))

    async def authorize_tool(self, caller: Caller, request: AuthorizeToolRequest) -> AuthorizeToolResponse:
        access = await self.remote.store.access(caller.id, await self.remote.find(caller, request.name))
        if access.tool.auth.type != AUTH_TYPE_OAUTH:
            raise FailedPrecondition(f"tool {request.name!r} doesn't use oauth")
        return AuthorizeToolResponse(url=await self.oauth.link(access))

    async def finish_authorization(self, _: None, request: FinishAuthorizationRequest) -> Authorization:
        return await self.oauth.finish(request.callback, request.principal_id, self.remote.access_by_id)

    async def prepare_call(self, caller: Caller, request: PrepareCallRequest) -> PrepareCallResponse:
        try:
            functions = await self.offers.of_tool(caller, request.tool, request.lender_id)
        except NeedsAuthorization as need:
            return PrepareCallResponse(approval=need.as_approval())
        tool = self.remote.store.spec_of(await self.remote.find(caller, request.tool, request.lender_id))
        if tool.HasField("workflow"):
            raise InvalidArgument(f"tool {request.tool!r} is a workflow; run that with a workflow node")
        wanted = chosen([request.operation] * bool(request.operation), [each.operation for each in functions])
        if len(wanted) != 1:
            raise InvalidArgument(
                f"tool {request.tool!r} needs an operation, one of: {', '.join(wanted[:50])}"
            )
        name = next(each.offer.name for each in functions if each.operation == wanted[0])
        [call] = calls_from([ToolCallPart(name, request.arguments.text)], functions, unattended=False)
        return PrepareCallResponse(call=call, acts_as_caller=tool.auth.type == AUTH_TYPE_OAUTH)

    async def review_call(self, caller: Caller, request: ReviewCallRequest) -> ReviewCallResponse:
        try:
            model = await open_model(self.identity, caller, request.model, on_fallback=request.on_fallback)
        except Unavailable:  # the step is tried again
            raise
        except CitewellError as error:
            return ReviewCallResponse(doubt=f"It could not be checked: {error}.")
        if not model.provider:
            return ReviewCallResponse(doubt="There is no model to check it.")
        return await review(caller, model, request)

    async def make_call(self, caller: Caller, request: MakeCallRequest) -> MakeCallResponse:
        try:
            reply = await self._call(caller, request)
        except NeedsAuthorization as need:
            if not request.context.unattended:
                return MakeCallResponse(approval=need.as_approval())
            reply = saying(f"tool {need.tool!r} is not authorized", failed=True)
        except CitewellError as error:
            if isinstance(error, Unavailable) and not error.is_transient:
                return MakeCallResponse(unavailable=str(error))
            reply = saying(str(error), failed=True, in_doubt=isinstance(error, Unanswered))
            if can_wait_out(error, is_repeatable=request.function.repeatable):
                reply.MergeFrom(MakeCallResponse(transient=as_transient_failure(error)))
        if reply.outcome.failed:
            log.info("a call to %s in run %s failed", request.function.offer.name, request.context.run_id)
        return reply

    async def _call(self, caller: Caller, request: MakeCallRequest) -> MakeCallResponse:
        function, context, arguments = request.function, request.context, unpacked(request.arguments)
        if not function.tool_id:
            return await self.builtins.by_name[function.tool].call(caller, context, arguments)
        row = await self.remote.find(caller, function.tool, context.lender_id)
        if hash_of(row) != function.tool_hash or "workflow" in row.spec:
            raise FailedPrecondition(f"tool {function.tool!r} has been changed since the run began")
        result = await self.remote.call(
            caller, row, function.operation, arguments, request.idempotency_key, context.run_id
        )
        return saying(result)
