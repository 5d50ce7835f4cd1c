import typer

from citewell import Client
from citewell.v1.tools_pb2 import AuthorizeToolRequest, ListToolFunctionsRequest
from citewell_cli.output import AsJson, brief, show, show_json, show_table

tools = typer.Typer(no_args_is_help=True)


@tools.command("functions")
def list_functions(name: str, as_json: AsJson = False) -> None:
    """Connect to a tool, and list what a model would be offered."""
    listed = Client().tools.ListToolFunctions(ListToolFunctionsRequest(name=name))
    if as_json:
        show_json(listed)
    else:
        show_table(
            ("NAME", "DESCRIPTION"), ((each.name, brief(each.description, 80)) for each in listed.functions)
        )


@tools.command("authorize")
def authorize(name: str, as_json: AsJson = False) -> None:
    """Print a link at which you let an MCP server's tools act for you."""
    link = Client().tools.AuthorizeTool(AuthorizeToolRequest(name=name))
    if as_json:
        show_json(link)
    else:
        show(link.url)
