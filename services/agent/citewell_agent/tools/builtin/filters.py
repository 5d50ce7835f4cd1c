"""The arguments with which a model narrows `search` and `list_files`."""

from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from citewell.v1.search_pb2 import DocumentFilter
from citewell.values import timestamp
from citewell_agent.tools.builtin.definition import text
from citewell_agent.tools.parameters import Schema
from citewell_common.internal.v1.calls_pb2 import CallContext
from citewell_common.time_zones import parse_time

FILTER_ARGUMENTS: dict[str, Schema] = {
    "path": text("Only documents at or below this path. * stands for any characters.", maxLength=250),
    "metadata": {
        "type": "object",
        "description": "Only documents with these exact values.",
        "additionalProperties": {"type": "string"},
    },
    "modified_after": text("YYYY-MM-DD, inclusive."),
    "modified_before": text("YYYY-MM-DD, exclusive."),
}


def filters_for(context: CallContext, arguments: dict[str, Any]) -> list[DocumentFilter]:
    """Return the run's filters and the call's own, which can therefore only narrow them."""

    def bound(name: str) -> Timestamp | None:
        return timestamp(parse_time(arguments.get(name, ""), context.time_zone, name))

    path = arguments.get("path", "").strip().removeprefix("./").strip("/")
    own = DocumentFilter(
        paths=[] if path in ("", ".") else [path],
        metadata=arguments.get("metadata"),
        modified_after=bound("modified_after"),
        modified_before=bound("modified_before"),
    )
    return [*context.filters, own] if own.ListFields() else list(context.filters)
