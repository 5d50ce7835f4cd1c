"""Joins what each service knows about the users of a resource."""

import asyncio
from collections.abc import Iterable

import grpc

from citewell.v1.dependents_pb2 import FindDependentsRequest, FindDependentsResponse
from citewell.v1.dependents_pb2_grpc import DependentServiceStub
from citewell_gateway.sessions import Session


async def gather_dependents(
    channels: Iterable[grpc.aio.Channel], session: Session, request: FindDependentsRequest
) -> FindDependentsResponse:
    credentials = session.caller.credentials
    calls = (
        DependentServiceStub(channel).FindDependents(request, metadata=credentials) for channel in channels
    )
    parts = await asyncio.gather(*calls)
    return FindDependentsResponse(
        dependents=[dependent for part in parts for dependent in part.dependents],
        hidden_count=sum(part.hidden_count for part in parts),
    )
