"""Where a browser comes back after its user has let a tool act for them."""

from fastapi import APIRouter, Request, Response

from citewell.errors import PermissionDenied
from citewell_common.auth.caller import NO_CALLER
from citewell_common.internal.v1.calls_pb2 import FinishAuthorizationRequest
from citewell_common.internal.v1.calls_pb2_grpc import CallServiceStub
from citewell_common.internal.v1.events_pb2 import NoteAuthorizationRequest
from citewell_common.internal.v1.events_pb2_grpc import EventLogServiceStub
from citewell_gateway.api import Api
from citewell_gateway.web.login_pages import Page, as_page, error_page, redirect
from citewell_gateway.web.requests import browser_caller


def oauth_routes(api: Api) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    agent, workflow = CallServiceStub(api.channels["agent"]), EventLogServiceStub(api.channels["workflow"])

    @router.get("/oauth/{issuer_hash}/callback")
    @as_page
    async def finish(request: Request) -> Response:
        """Connect the account only for the link's owner, since a link can be passed to someone else."""
        path = f"{request.url.path}?{request.url.query}"

        def retried_after_sign_in(response: Response) -> Response:
            api.browsers.set_pending_path(response, path)
            return response

        if not (caller := await browser_caller(request, api)):
            return retried_after_sign_in(redirect("/login"))
        callback = FinishAuthorizationRequest(callback=path, principal_id=str(caller.id))
        try:
            authorization = await agent.FinishAuthorization(callback, metadata=NO_CALLER, timeout=90)
        except PermissionDenied as error:
            return retried_after_sign_in(error_page(request, error))
        await workflow.NoteAuthorization(
            NoteAuthorizationRequest(authorization=authorization), metadata=NO_CALLER
        )
        page = Page(request).paragraph("login.authorized_tool", authorization.tool)
        return page.paragraph("login.close").titled("login.authorized")

    return router
