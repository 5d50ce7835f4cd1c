from typing import Annotated

import typer

from citewell.errors import InvalidArgument
from citewell_cli.loading import load
from citewell_cli.topology import SERVICES


def serve(service: Annotated[str, typer.Argument(help=f"One of {', '.join(SERVICES)}.")]) -> None:
    """It takes its settings from CITEWELL_* variables, and names any that are missing."""
    if service not in SERVICES:
        raise InvalidArgument(f"unknown service {service!r}; use one of {', '.join(SERVICES)}")
    load(f"citewell_{service.replace('-', '_')}.main").main()
