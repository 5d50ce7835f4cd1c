import secrets
import sys
import time
import webbrowser
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlencode

import httpx2
import typer

from citewell import Client
from citewell.codec import enum_name, from_json
from citewell.connection import LOGIN_FILE, Connection, local_home
from citewell.errors import DeadlineExceeded, Unauthenticated, Unavailable
from citewell.terminal_codes import code_for
from citewell.v1.keys_pb2 import GetCallerRequest, Key, ListKeysRequest, RevokeKeyRequest
from citewell.v1.roles_pb2 import Role
from citewell.v1.sessions_pb2 import CreateSignInLinkRequest
from citewell_cli.local.home import write_privately
from citewell_cli.output import AsJson, show, show_json, tell

_WAIT_SECONDS = 600


def login(
    url: Annotated[str | None, typer.Argument(help="By default, the server that commands talk to.")] = None,
    workspace: str = "default",
    as_json: AsJson = False,
) -> None:
    """Commands then talk to that server as you, for 30 days or until `citewell logout`."""
    url = Connection.find(url if not url or "://" in url else f"https://{url}", api_key="-").url
    secret = secrets.token_urlsafe(32)
    page = f"{url}/login/terminal?{urlencode({'code': code_for(secret), 'workspace': workspace})}"
    key = _collect(url, secret)  # before anyone is sent there, it shows that the server is a Citewell
    tell(f"Open {page}\nand check that it shows {code_for(secret)}")
    if sys.stderr.isatty():
        webbrowser.open(page)
    deadline = time.monotonic() + _WAIT_SECONDS
    while not key:
        if time.monotonic() > deadline:
            raise DeadlineExceeded("no one approved the sign-in in time")
        time.sleep(1)
        with suppress(Unavailable):
            key = _collect(url, secret)
    local_home().mkdir(0o700, parents=True, exist_ok=True)
    write_privately(*Connection(url, key.key).as_file(local_home(), LOGIN_FILE))
    _show_caller(Client(url, key.key), as_json)


def logout(as_json: AsJson = False) -> None:
    if stored := Connection.local(local_home(), LOGIN_FILE):
        (local_home() / LOGIN_FILE).unlink()
        client = Client(stored.url, stored.api_key)
        with suppress(Unauthenticated):  # it has ended already
            me = client.keys.GetCaller(GetCallerRequest()).principal
            for key in list(client.items(client.keys.ListKeys, ListKeysRequest())):
                if key.principal == me and stored.api_key.startswith(key.prefix):
                    client.keys.RevokeKey(RevokeKeyRequest(id=key.id))
    if as_json:
        show_json({"signed_out": bool(stored)})
    else:
        show(f"Signed out of {stored.url}" if stored else "You are not signed in")


def whoami(as_json: AsJson = False) -> None:
    _show_caller(Client(), as_json)


def sign_in_link(
    user: Annotated[
        str, typer.Option(metavar="NAME", help="A user's name, or service_account:NAME. By default, you.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """It works once, within 30 minutes."""
    link = Client().sessions.CreateSignInLink(CreateSignInLinkRequest(user=user))
    if as_json:
        show_json(link)
    else:
        show(link.url)


def _collect(url: str, secret: str) -> Key | None:
    try:
        reply = httpx2.post(f"{url}/login/terminal/key", json={"secret": secret})
    except httpx2.TransportError as error:
        raise Unavailable(f"can't reach Citewell at {url}: {error}") from None
    with suppress(KeyError, TypeError, ValueError):
        if reply.is_success:
            return from_json(Key, reply.json(), lenient=True)
        if reply.json()["error"]["status"] == "not_found":
            return None
    raise Unavailable(f"{url} gave HTTP {reply.status_code}, not Citewell's answer")


def _show_caller(client: Client, as_json: bool) -> None:
    caller = client.keys.GetCaller(GetCallerRequest())
    if as_json:
        show_json(caller)
    else:
        show(f"{caller.principal}, {enum_name(Role, caller.role)} in {caller.workspace} at {client.url}")
