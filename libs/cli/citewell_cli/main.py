"""The `citewell` command. It imports only the command that is asked for, so that `--help` is quick."""

import sys
from inspect import getdoc
from typing import Annotated

import typer

from citewell_cli.loading import load

# Where each command is in `commands`, and its summary.
COMMANDS = {
    "up": ("local.up", "Install and start Citewell on this machine."),
    "down": ("local.down", "Stop it. Its data stays."),
    "status": ("local.status", "Show its processes."),
    "env": ("local.env", "Print its URL and admin key as shell exports."),
    "logs": ("local.logs", "Show its logs."),
    "rotate-master-key": ("local.rotate_master_key", "Encrypt its stored secrets with a new key."),
    "backup": ("backups.backup", "Write all its data to one file."),
    "restore": ("backups.restore", "Fill an empty home from such a file."),
    "doctor": ("doctor.doctor", "Check each dependency, and say how to mend it."),
    "serve": ("serve.serve", "Run one service."),
    "migrate": ("migrate.migrate", "Bring every service's schema up to date."),
    "apply": ("resources.apply", "Create or replace resources from a YAML or JSON file."),
    "get": ("resources.get", "Print resources as YAML that can be applied again."),
    "delete": ("resources.delete", "Delete a resource."),
    "import": ("importing.importing", "Bring an agent over from another product."),
    "add": ("documents.add", "Add files, folders, zip archives or URLs to a collection."),
    "documents": ("documents.documents", "List, show, retry and delete a collection's documents."),
    "sync": ("connectors.sync", "Sync a connector now, and say what changed."),
    "reindex": ("documents.reindex", "Rebuild the keyword index from the database."),
    "search": ("search.search", "Find passages in a collection."),
    "tables": ("tables.tables", "Describe and query spreadsheets and databases, and compute metrics."),
    "ask": ("ask.ask", "Ask a question, and get a cited answer."),
    "run": ("workflows.run", "Run a workflow."),
    "publish": ("versions.publish", "Publish the draft of an agent or workflow as a new version."),
    "versions": ("versions.versions", "List its versions, or print one."),
    "rollback": ("versions.roll_back", "Make an earlier version the live one again."),
    "retire": ("versions.retire", "Bar a version from new runs."),
    "permissions": (
        "permissions.permissions",
        "Compare the tools that are granted with those that are used.",
    ),
    "archive": ("archive.archive", "List the formal runs."),
    "runs": ("runs.runs", "List, follow, approve, cancel, replay, fork, export and delete runs."),
    "verify": ("bundles.verify", "Check a run's bundle, with no server."),
    "seal-key": ("bundles.seal_key", "Print the public key that seals runs."),
    "approvals": ("decisions.list_approvals", "List what waits for your decision."),
    "models": ("models.models", "Test a model, and list those that its server offers."),
    "tools": ("tools.tools", "See what a tool offers, and authorize it."),
    "memories": ("memories.memories", "List and delete what agents have noted about you."),
    "eval": ("evaluations.evaluate", "Build test sets, and compare versions or search modes on them."),
    "login": ("signing_in.login", "Sign this terminal in through a browser."),
    "logout": ("signing_in.logout", "Sign it out, and revoke its key."),
    "whoami": ("signing_in.whoami", "Show who commands act as, and where."),
    "sign-in-link": ("signing_in.sign_in_link", "Make a link that signs a browser in."),
    "keys": ("keys.keys", "Create, list and revoke API keys."),
    "users": ("users.users", "Sign a user out, or erase them."),
    "workspaces": ("workspaces.workspaces", "Create workspaces, and change their settings."),
    "usage": ("usage.usage", "Show the tokens and cost of calls to models."),
    "audit": ("audit.audit", "List, export and verify the audit log."),
}


def main() -> None:
    chosen = sys.argv[1] if len(sys.argv) > 1 else ""
    app = application(chosen)
    if chosen not in COMMANDS:
        app(prog_name="citewell")
    from citewell_cli.output import command_output

    with command_output():
        app(prog_name="citewell")


def application(chosen: str) -> typer.Typer:
    """Of the other commands, it has only the summaries."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(_citewell)
    for name, (place, summary) in COMMANDS.items():
        module, _, attribute = f"citewell_cli.commands.{place}".rpartition(".")
        command = getattr(load(module), attribute) if name == chosen else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, help=f"{summary}\n\n{getdoc(command) or ''}", short_help=summary)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("citewell"))
        raise typer.Exit


def _citewell(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Cited answers from your documents.

    Commands talk to CITEWELL_URL with CITEWELL_API_KEY, or else to where `citewell login` signed in,
    or else to what `citewell up` started.
    """
