from typing import Annotated

import typer

from citewell import Client
from citewell.codec import from_json
from citewell.errors import InvalidArgument
from citewell.v1.keys_pb2 import CreateKeyRequest, ListKeysRequest, RevokeKeyRequest
from citewell_cli.output import AsJson, show, show_json, show_table, tell

keys = typer.Typer(no_args_is_help=True)


@keys.command("create")
def create_key(
    service_account: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    user: Annotated[str | None, typer.Option(metavar="EMAIL")] = None,
    description: Annotated[str, typer.Option(help="What it is for.")] = "",
    as_json: AsJson = False,
) -> None:
    """Create a key for a service account or a user. It is shown once."""
    if bool(service_account) == bool(user):
        raise InvalidArgument("give either --service-account NAME or --user EMAIL")
    fields = {"service_account": service_account, "user": user, "description": description}
    key = Client().keys.CreateKey(from_json(CreateKeyRequest, fields))
    if as_json:
        show_json(key)
    else:
        tell(f"Created a key for {key.principal}. Keep it: it is not shown again.")
        show(key.key)


@keys.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List keys, newest first."""
    client = Client()
    found = list(client.pages(client.keys.ListKeys, ListKeysRequest()))
    if as_json:
        show_json({"keys": found})
        return
    rows = (
        (
            key.id,
            key.prefix,
            key.principal,
            "revoked" if key.HasField("revoke_time") else "active",
            key.description,
        )
        for key in found
    )
    show_table(("ID", "STARTS WITH", "FOR", "STATE", "DESCRIPTION"), rows)


@keys.command("revoke")
def revoke_key(key_id: str, as_json: AsJson = False) -> None:
    """Revoke a key."""
    key = Client().keys.RevokeKey(RevokeKeyRequest(id=key_id))
    if as_json:
        show_json(key)
    else:
        show(f"Revoked the key {key.prefix}… of {key.principal}")
