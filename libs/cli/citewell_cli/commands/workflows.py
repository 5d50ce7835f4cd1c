from typing import Annotated

import typer

from citewell import Client, manifests
from citewell.codec import from_json
from citewell.errors import InvalidArgument
from citewell.v1.workflows_pb2 import (
    GetWorkflowVersionRequest,
    ListWorkflowVersionsRequest,
    PublishWorkflowRequest,
)
from citewell_cli.following import see_through
from citewell_cli.options import Allow, Detach, Draft, Unattended, Version, allowlist, object_in
from citewell_cli.output import AsJson, brief, show, show_json, show_table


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
    see_through(client, client.run(workflow, values, wait=False, **options), detach=detach, as_json=as_json)


def publish(
    name: str, comment: Annotated[str, typer.Option(help="What has changed.")] = "", as_json: AsJson = False
) -> None:
    version = Client().workflows.PublishWorkflow(PublishWorkflowRequest(name=name, comment=comment))
    if as_json:
        show_json(version)
    else:
        show(f"Published {version.workflow} as version {version.version}, hash {version.graph_hash}")


def versions(
    name: str,
    version: Annotated[
        int | None, typer.Argument(min=1, help="Print this one as YAML that can be applied.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    client = Client()
    if version:
        one = client.workflows.GetWorkflowVersion(
            from_json(GetWorkflowVersionRequest, {"name": name, "version": version})
        )
        if as_json:
            show_json(one)
        else:
            draft = client.get("Workflow", name)  # applying the version must not unshare it
            one.graph.readers[:], one.graph.editors[:] = draft.readers, draft.editors
            show(manifests.dump([one.graph]), end="")
        return
    found = list(client.pages(client.workflows.ListWorkflowVersions, ListWorkflowVersionsRequest(name=name)))
    if as_json:
        show_json({"versions": found})
        return
    rows = (
        (
            each.version,
            each.graph_hash[:12],
            f"{each.create_time.ToDatetime():%F %T}",
            each.publisher,
            brief(each.comment, 60),
        )
        for each in found
    )
    show_table(("VERSION", "HASH", "PUBLISHED (UTC)", "BY", "COMMENT"), rows)
