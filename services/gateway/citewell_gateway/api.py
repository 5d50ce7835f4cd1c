"""A handler for every public RPC. REST and gRPC both call these."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor

from citewell import AsyncClient
from citewell.kinds import kind_named
from citewell.pauses import run_in, still_waits
from citewell.routes import Route, reply_class, request_class, routes, rpc_path
from citewell.shortcuts import items_on
from citewell.v1.agents_pb2 import Agent, GetAgentRequest, ListAgentsRequest, ListAgentsResponse
from citewell.v1.agents_pb2_grpc import AgentServiceStub
from citewell.v1.dependents_pb2 import FindDependentsRequest, FindDependentsResponse
from citewell.v1.runs_pb2 import (
    RUN_STATUS_RUNNING,
    CreateRunRequest,
    GetRunRequest,
    Run,
    RunEvent,
    StreamRunEventsRequest,
)
from citewell.v1.runs_pb2_grpc import RunServiceStub
from citewell.v1.search_pb2 import SearchRequest, SearchResponse
from citewell.values import changed
from citewell_common.internal.v1.catalog_pb2 import ShowLiveAgentsRequest
from citewell_common.internal.v1.catalog_pb2_grpc import CatalogServiceStub
from citewell_common.internal.v1.context_pb2 import BuildContextRequest, BuildContextResponse
from citewell_common.internal.v1.context_pb2_grpc import ContextServiceStub
from citewell_common.internal.v1.retrieval_pb2 import CheckReadableRequest, SearchReadableRequest
from citewell_common.internal.v1.retrieval_pb2_grpc import RetrievalServiceStub
from citewell_common.rpc.server import Handlers
from citewell_gateway.crowding import Crowds
from citewell_gateway.dependents import gather_dependents
from citewell_gateway.runs.follower import Follower
from citewell_gateway.sessions import Door, Session
from citewell_gateway.web.browsers import Browsers

# The proto files that each service implements.
OWNERS = {
    "identity": (
        *("audit", "erasures", "groups", "identity_providers", "keys", "models", "quotas"),
        *("seals", "service_accounts", "sessions", "subjects", "usage", "users", "workspaces"),
    ),
    "retrieval": (
        "collections",
        "connectors",
        "data_sources",
        "documents",
        "metrics",
        "model_checks",
        "passages",
        "search",
        "tables",
    ),
    "agent": ("agents", "attachments", "conversations", "memories", "sources", "tools"),
    "workflow": (
        "approvals",
        "archive",
        "artifacts",
        "evaluations",
        "grants",
        "test_sets",
        "versions",
        "channels",
        "exports",
        "reruns",
        "runs",
        "schedules",
        "webhooks",
        "workflows",
    ),
}
# A conversation's runs go with it, and calls go only downward.
_SERVED_BY_WORKFLOW = ("DeleteConversation",)
_TRANSFER_SECONDS = 3600
_MAY_TAKE_LONG = (
    "AuthorizeTool",
    "CheckModel",
    "ComputeMetric",
    "CreateDataSource",
    "DeleteConversation",
    "DeleteTestSet",
    "DiscoverModels",
    "FetchDocument",
    "ForkRun",
    "ImportTestCases",
    "ListToolFunctions",
    "QueryTables",
    "RefreshDataSource",
    "ReplayRun",
    "SettleTable",
    "TryTool",
    "UpdateDataSource",
)
_METHODS = {route.method.name: route.method for route in routes().values()}


class Api:
    def __init__(
        self, channels: Mapping[str, grpc.aio.Channel], door: Door, browsers: Browsers, follower: Follower
    ) -> None:
        self.channels = channels
        self.door = door
        self.browsers = browsers
        self.follower = follower
        self.catalog = CatalogServiceStub(channels["workflow"])
        self._runs = RunServiceStub(channels["workflow"])
        self._retrieval = RetrievalServiceStub(channels["retrieval"])
        self._contexts = ContextServiceStub(channels["agent"])
        self._crowds = Crowds()
        self._agents = AgentServiceStub(channels["agent"])
        composed: Handlers = {
            _METHODS["CreateRun"]: self.create_run,
            _METHODS["StreamRunEvents"]: self._stream_run_events,
            _METHODS["FindDependents"]: self._find_dependents,
            _METHODS["GetAgent"]: self._get_agent,
            _METHODS["ListAgents"]: self._list_agents,
        }
        self.handlers: Handlers = {
            route.method: composed.get(route.method) or self._forwarder(route) for route in routes().values()
        }

    async def create_run(self, session: Session, request: CreateRunRequest) -> Run:
        if session.caller.agent and not (request.agent or request.workflow or request.collections):
            request.agent = session.caller.agent
        with self._crowds.admitting(session.caller.workspace, "CreateRun"):
            run = await self._runs.CreateRun(request, metadata=session.caller.credentials)
        if request.wait and run.status == RUN_STATUS_RUNNING:
            async for event in self.events_until_pause(session, run.id):
                run = run_in(event)
        return run

    async def call(self, session: Session, name: str, request: Any) -> Any:
        """A public RPC, for a route that is written by hand."""
        return await self.handlers[_METHODS[name]](session, request)

    async def list_all(self, session: Session, name: str, request: Any) -> list[Any]:
        pages = AsyncClient.pages(partial(self.call, session, name), changed(request, page_size=500))
        return [item async for page in pages for item in items_on(page)]

    async def search_readable(self, session: Session, request: SearchRequest) -> SearchResponse:
        """It passes over the collections that the caller may not read."""
        wanted = SearchReadableRequest(search=request)
        with self._crowds.admitting(session.caller.workspace, "Search"):
            return await self._retrieval.SearchReadable(wanted, metadata=session.caller.credentials)

    async def check_readable(self, session: Session, collections: Sequence[str]) -> None:
        request = CheckReadableRequest(collections=collections)
        await self._retrieval.CheckReadable(request, metadata=session.caller.credentials)

    async def build_context(self, session: Session, search: SearchRequest) -> BuildContextResponse:
        """Return the material for a client's own model, from the collections that the caller may read."""
        request = BuildContextRequest(search=search)
        with self._crowds.admitting(session.caller.workspace, "Search"):
            return await self._contexts.BuildContext(request, metadata=session.caller.credentials)

    async def events_until_pause(self, session: Session, run_id: str) -> AsyncGenerator[RunEvent, None]:
        """Through `run_finished`, or through a `run_waiting` that still holds."""
        async with aclosing(await self.follower.open(session, run_id)) as events:
            async for event in events:
                if event.HasField("run_waiting"):
                    now = await self._runs.GetRun(
                        GetRunRequest(id=run_id), metadata=session.caller.credentials
                    )
                    if not still_waits(event, now):
                        continue
                yield event
                if event.HasField("run_waiting"):
                    return

    async def _stream_run_events(
        self, session: Session, request: StreamRunEventsRequest
    ) -> AsyncIterator[RunEvent]:
        async for event in await self.follower.open(session, request.id, request.last_event_id):
            yield event

    async def _find_dependents(
        self, session: Session, request: FindDependentsRequest
    ) -> FindDependentsResponse:
        """Read the resource first, so that nothing is said of one that the caller may not see."""
        getter = kind_named(request.kind).method("Get")
        await self.handlers[getter](session, request_class(getter)(name=request.name))
        return await gather_dependents([self.channels[owner] for owner in OWNERS], session, request)

    async def _get_agent(self, session: Session, request: GetAgentRequest) -> Agent:
        with self._crowds.admitting(session.caller.workspace, "GetAgent"):
            draft = await self._agents.GetAgent(request, metadata=session.caller.credentials)
            [agent] = await self._with_live_versions(session, [draft])
        return agent

    async def _list_agents(self, session: Session, request: ListAgentsRequest) -> ListAgentsResponse:
        with self._crowds.admitting(session.caller.workspace, "ListAgents"):
            drafts = await self._agents.ListAgents(request, metadata=session.caller.credentials)
            agents = await self._with_live_versions(session, drafts.agents)
        return ListAgentsResponse(agents=agents, next_page_token=drafts.next_page_token)

    async def _with_live_versions(self, session: Session, drafts: Sequence[Agent]) -> Sequence[Agent]:
        """The agent service has the drafts, and the workflow service has the versions."""
        if session.caller.is_admin or not drafts:  # nothing would be replaced
            return drafts
        request = ShowLiveAgentsRequest(agents=drafts)
        return (await self.catalog.ShowLiveAgents(request, metadata=session.caller.credentials)).agents

    def _forwarder(self, route: Route) -> Callable[[Session, Any], Any]:
        proto = PurePosixPath(route.method.containing_service.file.name).stem
        [owner] = (service for service, protos in OWNERS.items() if proto in protos)
        if route.method.name in _SERVED_BY_WORKFLOW:
            owner = "workflow"
        call = _callable(self.channels[owner], route.method)

        async def forward(session: Session, request: Any) -> Any:
            with self._crowds.admitting(session.caller.workspace, route.method.name):
                reply = await call(request, metadata=session.caller.credentials)
            if owner == "identity" and route.verb != "GET":
                self.door.forget()
            return reply

        async def forward_stream(session: Session, request: Any) -> AsyncIterator[Any]:
            async with aclosing(call(request, metadata=session.caller.credentials)) as replies:
                async for reply in replies:
                    yield reply

        return forward_stream if route.method.server_streaming else forward


def _callable(channel: Any, method: MethodDescriptor) -> Any:
    codec = request_class(method).SerializeToString, reply_class(method).FromString
    if method.client_streaming:
        return partial(channel.stream_unary(rpc_path(method), *codec), timeout=_TRANSFER_SECONDS)
    if method.server_streaming:
        return partial(channel.unary_stream(rpc_path(method), *codec), timeout=_TRANSFER_SECONDS)
    call = channel.unary_unary(rpc_path(method), *codec)
    return partial(call, timeout=_TRANSFER_SECONDS) if method.name in _MAY_TAKE_LONG else call
