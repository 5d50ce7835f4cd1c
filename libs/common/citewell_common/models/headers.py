"""Checks the secrets of a Model that are sent in HTTP headers."""

import json
import re

from citewell.errors import InvalidArgument
from citewell.v1.models_pb2 import PROVIDER_VERTEX, Model

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# These decide where a request goes or how it is framed.
_RESERVED_HEADERS = {"host", "connection", "content-length", "content-type", "transfer-encoding", "upgrade"}


def normalise_secrets(model: Model) -> None:
    """Remove the white space that comes with pasting. Raises `InvalidArgument`, quoting no value."""
    if model.HasField("api_key"):
        key = model.api_key.strip()
        if model.provider == PROVIDER_VERTEX and key.startswith("{"):
            key = _compact_json(key)
        model.api_key = _checked_value("api_key", key)
    for name, value in list(model.headers.items()):
        if not _HEADER_NAME.fullmatch(name):
            raise InvalidArgument(
                "headers has a name with a space, a colon or another sign that is not allowed"
            )
        if name.lower() in _RESERVED_HEADERS:
            raise InvalidArgument(f"the header {name} can't be set")
        model.headers[name] = _checked_value(f"the header {name}", value.strip())


def headers_with_values(model: Model) -> dict[str, str]:
    return {name: value for name, value in model.headers.items() if value}


def _compact_json(key: str) -> str:
    try:
        return json.dumps(json.loads(key))
    except (RecursionError, ValueError):
        raise InvalidArgument("api_key is not valid JSON; copy the service account's whole key") from None


def _checked_value(what: str, value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise InvalidArgument(f"{what} has characters that can't be sent in a header; copy it again")
    return value
