from typing import Annotated

import typer

from citewell import Client
from citewell.errors import InvalidArgument
from citewell.v1.reruns_pb2 import CreateTemplateRequest
from citewell_cli.following import see_through
from citewell_cli.options import Allow, Detach, Draft, Statements, Unattended, Version, allowlist, object_in
from citewell_cli.output import AsJson, count, show, show_json, tell


def run(
    workflow: str,
    inputs: Annotated[str | None, typer.Option(metavar="JSON", help="An object, or @FILE.")] = None,
    file: Annotated[
        list[str] | None, typer.Option(metavar="INPUT=PATH", help="A file input. Repeatable.")
    ] = None,
    draft: Draft = False,
    version: Version = None,
    unattended: Unattended = False,
    allow: Allow = None,
    detach: Detach = False,
    statements: Statements = False,
    as_json: AsJson = False,
) -> None:
    """It runs the latest published version, or the draft if there is none. Ctrl-C cancels the run."""
    client, values = Client(), object_in(inputs, "--inputs") or {}
    for name, _, path in (each.partition("=") for each in file or ()):
        try:
            values[name] = client.attach(path).id
        except OSError as error:
            raise InvalidArgument(
                f"--file takes INPUT=PATH, and can't read {path!r}: {error.strerror}"
            ) from None
    options = {"draft": draft or None, "version": version, "unattended": allowlist(unattended, allow)}
    started = client.run(workflow, values, wait=False, **options)
    see_through(client, started, detach=detach, as_json=as_json, statements=statements)


def template(
    run_id: str, name: Annotated[str, typer.Argument(help="Of the new workflow.")], as_json: AsJson = False
) -> None:
    """Make a draft workflow of the steps that a run took."""
    draft = Client().reruns.CreateTemplate(CreateTemplateRequest(id=run_id, name=name))
    if as_json:
        show_json(draft)
        return
    show(
        f"Made the draft {draft.name}, with {count(len(draft.nodes), 'node')}. Review it: "
        f"citewell get workflow {draft.name}"
    )
    for node in (node for node in draft.nodes if node.note.text):
        tell(node.note.text)
    for finding in draft.findings:
        tell(f"{finding.node}: {finding.message}")
