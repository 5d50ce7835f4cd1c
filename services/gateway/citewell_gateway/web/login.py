"""Signing in and out. Identity decides; these routes carry cookies and redirects."""

from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from citewell.codec import from_json, to_json
from citewell.errors import InvalidArgument, NotFound, Unauthenticated
from citewell.terminal_codes import CODE
from citewell_common.internal.v1 import sign_in_pb2 as messages
from citewell_common.internal.v1.sign_in_pb2_grpc import SignInServiceStub
from citewell_gateway.api import Api
from citewell_gateway.web.browsers import SECONDS_TO_SIGN_IN, own_path
from citewell_gateway.web.login_pages import HEADERS, Page, as_page, redirect
from citewell_gateway.web.requests import browser_caller, json_body, raw_body

_SECONDS_IN_A_YEAR = 365 * 86400


def login_routes(api: Api) -> APIRouter:
    router, login = APIRouter(include_in_schema=False), _Login(api)
    router.get("/login")(as_page(login.choose))
    router.get("/login/link")(as_page(login.show_link))
    router.post("/login/link")(as_page(login.redeem_link))
    router.api_route("/login/terminal", methods=["GET", "POST"])(as_page(login.approve_terminal))
    router.post("/login/terminal/key")(login.collect_key)
    router.get("/login/{workspace}/{provider}")(as_page(login.begin))
    router.get("/login/{workspace}/{provider}/callback")(as_page(login.finish))
    router.post("/login/{workspace}/{provider}/logout")(login.receive_logout)
    router.post("/logout")(as_page(login.sign_out))
    return router


class _Login:
    def __init__(self, api: Api) -> None:
        self._api, self._door, self._browsers = api, api.door, api.browsers
        self._stub: Any = SignInServiceStub(api.channels["identity"])

    async def choose(self, request: Request, workspace: str = "", return_to: str = "/") -> Response:
        page = Page(request)
        if caller := await browser_caller(request, self._api):
            page.paragraph("login.as", caller.name).link(page.say("login.continue"), own_path(return_to))
            return page.button("account.sign_out", "/logout").titled("login.signed_in")
        if self._browsers.pending_path(request):
            page.paragraph("login.to_authorize")
        workspace = workspace or unquote(self._browsers.cookie(request, "workspace")) or "default"
        titles = (await self._call("ListProviders", workspace=workspace)).titles
        query = urlencode({"return_to": own_path(return_to)})
        for name in sorted(titles):
            page.link(titles[name], f"/login/{quote(workspace)}/{quote(name)}?{query}")
        return (page if titles else page.paragraph("login.no_provider", "citewell sign-in-link")).titled(
            "login.title"
        )

    async def begin(self, request: Request, workspace: str, provider: str, return_to: str = "/") -> Response:
        name = messages.ProviderName(workspace=workspace, name=provider)
        begun = await self._call("BeginSignIn", provider=name, return_to=own_path(return_to))
        response = redirect(begun.url)
        self._browsers.set_cookie(response, _memo_cookie(begun.state), begun.memo, SECONDS_TO_SIGN_IN)
        return response

    async def finish(self, request: Request, workspace: str, provider: str, state: str = "") -> Response:
        session = await self._call(
            "FinishSignIn",
            provider=messages.ProviderName(workspace=workspace, name=provider),
            memo=self._browsers.cookie(request, _memo_cookie(state)),
            parameters=dict(request.query_params),
        )
        response = await self._entering(request, session)
        self._browsers.set_cookie(response, _memo_cookie(state), "", 0)
        self._browsers.set_cookie(response, "workspace", quote(workspace), _SECONDS_IN_A_YEAR)
        return response

    async def show_link(self, request: Request, token: str = "") -> Response:
        """Change nothing, since mail scanners and previews open links too."""
        link = await self._call("DescribeLink", token=token)
        page = Page(request)
        page.paragraph("login.link_account", link.account)
        page.paragraph("login.link_workspace", link.workspace)
        if caller := await browser_caller(request, self._api):
            page.paragraph("login.link_replaces", caller.name)
        return page.button("login.title", f"/login/link?{urlencode({'token': token})}").titled("login.title")

    async def redeem_link(self, request: Request, token: str = "") -> Response:
        # Another site must not sign a browser in. A program sends neither header, and its token is its proof.
        if "origin" in request.headers or "sec-fetch-site" in request.headers:
            self._browsers.check_origin(request)
        return await self._entering(request, await self._call("RedeemLink", token=token))

    async def sign_out(self, request: Request) -> Response:
        self._browsers.check_origin(request)
        response = redirect(await self._end_session(request) or "/login")
        self._browsers.set_cookie(response, "session", "", 0)
        return response

    async def receive_logout(self, request: Request, workspace: str, provider: str) -> Response:
        [token, *_] = parse_qs((await raw_body(request)).decode(errors="replace")).get("logout_token", [""])
        try:
            await self._call(
                "ReceiveLogout",
                provider=messages.ProviderName(workspace=workspace, name=provider),
                logout_token=token,
            )
        except (InvalidArgument, NotFound, Unauthenticated):
            return JSONResponse({"error": "invalid_request"}, 400, HEADERS)
        self._door.forget()
        return Response(headers=HEADERS)

    async def approve_terminal(
        self, request: Request, code: str = "", workspace: str = "default"
    ) -> Response:
        if not CODE.fullmatch(code):
            raise InvalidArgument("this link is incomplete; copy it again from the terminal")
        here = f"/login/terminal?code={code}"
        if not (caller := await browser_caller(request, self._api)):
            return redirect(f"/login?{urlencode({'workspace': workspace, 'return_to': here})}")
        if request.method == "GET":
            page = (
                Page(request)
                .paragraph("login.terminal_warning", code)
                .paragraph("login.terminal_grant", caller.name)
            )
            return page.button("login.terminal_approve", here).titled("login.terminal")
        self._browsers.check_origin(request)
        await self._call("ApproveTerminal", cookie=self._browsers.cookie(request), code=code)
        return Page(request).paragraph("login.close").titled("login.terminal_done")

    async def collect_key(self, request: Request) -> Response:
        asked = from_json(messages.CollectKeyRequest, await json_body(request))
        return JSONResponse(to_json(await self._call("CollectKey", secret=asked.secret)), headers=HEADERS)

    async def _entering(self, request: Request, session: messages.NewSession) -> Response:
        await self._end_session(request)
        pending = self._browsers.pending_path(request)
        response = redirect(pending or own_path(session.return_to))
        self._browsers.set_cookie(response, "session", session.cookie)
        if pending:
            self._browsers.set_pending_path(response, "")
        return response

    async def _end_session(self, request: Request) -> str:
        """Gives the provider's page for signing out, if there is one."""
        cookie = self._browsers.cookie(request)
        url = (await self._call("SignOut", cookie=cookie)).url if cookie else ""
        self._door.forget()
        return str(url)

    async def _call(self, method: str, **fields: object) -> Any:
        request = getattr(messages, f"{method}Request")(**fields)
        return await getattr(self._stub, method)(request, metadata=self._door.identity.service_credentials)


def _memo_cookie(state: str) -> str:
    """One for each sign-in, since several tabs may begin one at once."""
    return "sign_in_" + "".join(filter(str.isalnum, state))[:8]
