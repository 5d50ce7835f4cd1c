import sys
from pathlib import Path
from typing import Annotated

import typer

from citewell import Client
from citewell.bundles import Bundle
from citewell.codec import from_json
from citewell.connection import local_home
from citewell.errors import FailedPrecondition
from citewell.v1.exports_pb2 import ExportRunRequest
from citewell.v1.seals_pb2 import GetSealKeyRequest
from citewell_cli.output import AsJson, count, show, show_json, tell

_KNOWN_KEYS = "seal-keys.txt"  # a line for each server that has told this home its key


def export(
    run_id: str,
    as_format: Annotated[str, typer.Option("--format", help="bundle, markdown, html or docx.")] = "bundle",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="By default, standard output; at a terminal, a new file."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the bundle, which is JSON.")] = False,
) -> None:
    """Write a finished run as a sealed bundle, or its output as a document."""
    client = Client()
    first, *rest = client.exports.ExportRun(from_json(ExportRunRequest, {"id": run_id, "format": as_format}))
    content = b"".join(piece.content for piece in rest)
    _learn_key(client)
    if not output and (as_json or not sys.stdout.isatty()):
        sys.stdout.buffer.write(content)
        return
    with (path := output or Path(Path(first.name).name)).open("wb" if output else "xb") as file:
        file.write(content)
    if as_json:
        show_json({"file": str(path)})
    else:
        show(f"Wrote {path}")


def seal_key(as_json: AsJson = False) -> None:
    """Give it to whoever will verify your bundles."""
    key = _learn_key(Client())
    if as_json:
        show_json({"public_key": key})
    else:
        show(key)


def verify(
    bundle: Path,
    key: Annotated[
        str | None, typer.Option(help="What `citewell seal-key` prints at the installation.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """By default its key must be that of a server from which this machine has exported, if any."""
    try:
        whole = Bundle.verified(bundle.read_bytes())
    except FailedPrecondition as error:
        raise FailedPrecondition(f"{bundle} fails: {error}") from None
    seal, trusted = whole.seal, {key.strip().lower()} if key is not None else _known_keys()
    if trusted and seal.public_key not in trusted:
        raise FailedPrecondition(f"{bundle} fails: it is sealed with the unknown key {seal.public_key}")
    if as_json:
        facts = {"sources": len(whole.sources), "absent_sources": whole.absent_sources}
        show_json({"seal": seal, "key_is_known": bool(trusted), **facts})
    else:
        absent = f"; {whole.absent_sources} more left out" * bool(whole.absent_sources)
        show(f"Run {seal.run_id} is as it was sealed at {seal.create_time.ToJsonString()}.")
        show(f"It has {count(seal.event_count, 'event')} and {count(len(whole.sources), 'source')}{absent}.")
    if not trusted:
        tell(f"Nothing here says whose key {seal.public_key} is; give the installation's with --key.")


def _known_keys() -> set[str]:
    path = local_home() / _KNOWN_KEYS
    return (
        {line.partition(" ")[0] for line in path.read_text().split("\n") if line} if path.exists() else set()
    )


def _learn_key(client: Client) -> str:
    key = client.seals.GetSealKey(GetSealKeyRequest()).public_key
    if key not in _known_keys():
        local_home().mkdir(0o700, parents=True, exist_ok=True)
        path = local_home() / _KNOWN_KEYS
        path.touch(0o600)
        with path.open("a") as file:
            file.write(f"{key} {client.url}\n")
    return key
