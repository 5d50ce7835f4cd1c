"""Filters on documents. Searches, agents and runs have the same four fields for one."""

from citewell.v1.agents_pb2 import Agent
from citewell.v1.runs_pb2 import CreateRunRequest, Run
from citewell.v1.search_pb2 import DocumentFilter, SearchRequest

FILTER_FIELDS = tuple(field.name for field in DocumentFilter.DESCRIPTOR.fields)


def filters_of(*messages: Agent | CreateRunRequest | Run | SearchRequest) -> list[DocumentFilter]:
    """Return the filter of each message that has one. A document must pass them all."""
    filters = []
    for message in messages:
        conditions = {
            field.name: value for field, value in message.ListFields() if field.name in FILTER_FIELDS
        }
        if conditions and (found := DocumentFilter(**conditions)) not in filters:
            filters.append(found)
    return filters
