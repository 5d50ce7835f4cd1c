"""MCP servers built on the official SDK. Run as a program, it serves over stdio."""

import os
import secrets
import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.auth import OAuthToken
from pydantic import BaseModel


class Address(BaseModel):
    city: str


def office(label, **options):
    server = MCPServer(label, log_level="CRITICAL", **options)

    @server.tool()
    def ship(address: Address, count: int | None = None) -> str:
        """Ships parcels."""
        return f"{label} ships {count!r} to {address.city}"

    @server.tool()
    def whoami() -> str:
        token = get_access_token()
        return token.subject if token else f"process {os.getpid()} of {os.environ.get('OFFICE_KEY')}"

    @server.tool()
    def jam() -> str:
        raise ToolError("the printer is jammed")

    return server


class Watched:
    """Notes the headers of each request."""

    def __init__(self, app):
        self.app, self.headers = app, []

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            self.headers.append({name.decode(): value.decode() for name, value in scope["headers"]})
        await self.app(scope, receive, send)


@contextmanager
def serving(app_at, port=0):
    """Takes a function from the server's URL to its app."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app = Watched(app_at(url))
        app.url = url
        config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0, ws="none")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield app
        finally:
            server.should_exit = True
            thread.join(10)


class Logins:
    """An authorization server at which `person` is signed in, and agrees to everything."""

    def __init__(self):
        self.person, self.refreshes = "", 0
        self.clients, self.codes, self.access_tokens, self.refresh_tokens = {}, {}, {}, {}

    def app_at(self, url):
        settings = AuthSettings(
            issuer_url=url,
            resource_server_url=f"{url}/mcp",
            client_registration_options=ClientRegistrationOptions(enabled=True),
            validate_token_resource=False,
        )
        return office("guarded", auth_server_provider=self, auth=settings).streamable_http_app()

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = AuthorizationCode(
            **params.model_dump(exclude={"scopes", "state"}),
            code=secrets.token_hex(16),
            scopes=[],
            expires_at=time.time() + 300,
            client_id=client.client_id,
            subject=self.person,
        )
        self.codes[code.code] = code
        return construct_redirect_uri(str(params.redirect_uri), code=code.code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(self.codes.pop(authorization_code.code))

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh_tokens.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        self.refreshes += 1
        return self._issue(self.refresh_tokens.pop(refresh_token.token))

    async def load_access_token(self, token):
        return self.access_tokens.get(token)

    def _issue(self, grant):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        whose = {"client_id": grant.client_id, "scopes": [], "subject": grant.subject}
        self.access_tokens[access] = AccessToken(token=access, **whose)
        self.refresh_tokens[refresh] = RefreshToken(token=refresh, **whose)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


if __name__ == "__main__":
    office("local").run()
