"""Where other systems post to a Webhook."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from citewell_common.auth.caller import NO_CALLER
from citewell_common.internal.v1.hooks_pb2 import ReceiveHookRequest
from citewell_common.internal.v1.hooks_pb2_grpc import HookServiceStub
from citewell_gateway.api import Api
from citewell_gateway.web.requests import raw_body


def hook_routes(api: Api) -> APIRouter:
    router = APIRouter(tags=["Webhook"])
    workflow = HookServiceStub(api.channels["workflow"])

    @router.post("/hooks/{webhook_id}", operation_id="ReceiveHook", status_code=202)
    async def receive(request: Request, webhook_id: str) -> Response:
        """Starts a webhook's run, and gives its `run_id`. It takes a Standard Webhooks signature."""
        headers = {name: value for name, value in request.headers.items() if name.startswith("webhook-")}
        posted = ReceiveHookRequest(id=webhook_id, headers=headers, body=await raw_body(request))
        return JSONResponse({"run_id": (await workflow.ReceiveHook(posted, metadata=NO_CALLER)).run_id}, 202)

    return router
