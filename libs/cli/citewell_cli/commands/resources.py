import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from citewell import Client, manifests
from citewell.codec import enum_name
from citewell.errors import Aborted, InvalidArgument
from citewell.kinds import KINDS, kind_named, kind_of
from citewell.v1.identity_providers_pb2 import IdentityProvider
from citewell.v1.webhooks_pb2 import Webhook
from citewell.v1.workflows_pb2 import Severity
from citewell_cli.output import AsJson, show, show_json, tell

KindName = Annotated[str, typer.Argument(help=f"One of {', '.join(kind.name for kind in KINDS)}.")]


def apply(
    file: Annotated[str, typer.Option("--file", "-f", help="The file, or - for standard input.")],
    as_json: AsJson = False,
) -> None:
    """Separate resources with `---`. This one makes a local Ollama the default model:

    \b
      kind: Model
      name: main
      provider: openai          # any compatible server; or anthropic, google
      model: qwen3
      base_url: http://127.0.0.1:11434/v1
      # api_key: ${MODEL_KEY}   # taken from the environment, and stored encrypted
      default: true
    """
    try:
        resources = manifests.load(
            sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes(), os.environ
        )
    except OSError as error:
        raise InvalidArgument(f"can't read {file}: {error.strerror}") from None
    except InvalidArgument as error:
        raise InvalidArgument(f"{'standard input' if file == '-' else file}: {error}") from None

    def report(resource: Any) -> None:
        (tell if as_json else show)(f"Applied {kind_of(resource).name} {resource.name}")
        for finding in getattr(resource, "findings", ()):
            where = f"node {finding.node!r}: " * bool(finding.node)
            tell(f"  {enum_name(Severity, finding.severity)}: {where}{finding.message}")
        if isinstance(resource, IdentityProvider):
            tell(f"  Its redirect URI is {resource.redirect_uri}")
        if isinstance(resource, Webhook):
            tell(f"  Post to {resource.url}")

    try:
        applied = Client().apply(*resources, on_applied=report)
    except Aborted as error:
        raise Aborted(f"{error}. To apply it all the same, delete the file's etag line") from None
    if as_json:
        show_json({"resources": applied})


def get(
    kind: KindName, name: Annotated[str | None, typer.Argument()] = None, as_json: AsJson = False
) -> None:
    resources = Client().get_all(kind) if name is None else [Client().get(kind, name)]
    if as_json:
        show_json({kind_named(kind).plural: resources} if name is None else resources[0])
    elif resources:
        show(manifests.dump(resources), end="")
    else:
        tell(f"There are no {kind_named(kind).label}s that you may see.")


def delete(kind: KindName, name: str, as_json: AsJson = False) -> None:
    Client().delete(kind, name)
    if as_json:
        show_json({})
    else:
        show(f"Deleted {kind_named(kind).name} {name}")
