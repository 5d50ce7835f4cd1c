"""The Python SDK of Citewell."""

from citewell.client import Client
from citewell.errors import CitewellError

__all__ = ["CitewellError", "Client"]
