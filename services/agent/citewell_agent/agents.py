"""Agents as resources."""

import grpc
from google.protobuf.field_mask_pb2 import FieldMask

from citewell.errors import InvalidArgument
from citewell.kinds import Kind
from citewell.v1.agents_pb2 import (
    AGENT_MODE_AGENTIC,
    AGENT_MODE_CLASSIC,
    AGENT_MODE_WORKFLOW,
    Agent,
    AgentMode,
)
from citewell.v1.collections_pb2 import GetCollectionRequest
from citewell.v1.collections_pb2_grpc import CollectionServiceStub
from citewell.v1.data_sources_pb2 import GetDataSourceRequest
from citewell.v1.data_sources_pb2_grpc import DataSourceServiceStub
from citewell.v1.models_pb2 import PURPOSE_CHAT
from citewell.values import unpacked
from citewell_agent.guarding.rules import rule_for
from citewell_agent.tools.offers import Offers
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database, Row
from citewell_common.identity import Identity
from citewell_common.resources.store import ResourceStore
from citewell_common.resources.table import granted_to, named
from citewell_common.schemas import validator_for


class Agents(ResourceStore[Agent]):
    kind = Kind(Agent)

    def __init__(
        self, database: Database, identity: Identity, retrieval: grpc.aio.Channel, offers: Offers
    ) -> None:
        super().__init__(database, identity)
        self._identity = identity
        self._offers = offers
        self._data_sources = DataSourceServiceStub(retrieval)
        self._collections = CollectionServiceStub(retrieval)

    async def find_lent(self, caller: Caller, name: str, lender_id: str) -> Row:
        """Also one that is shared only with the owner of the workflow that the caller runs."""
        if lender_id:
            theirs = granted_to(await self._identity.subjects_of(lender_id))
            if row := await self._database.first(named(self.kind, caller.workspace, [name]).where(theirs)):
                return row
        return await self.find(caller, name)

    def definition_of(self, row: Row) -> Agent:
        """Return the agent as runs and versions take it, with its mode settled."""
        agent = self.spec_of(row)
        agent.mode = agent.mode or _automatic_mode(agent)
        agent.ClearField("effective_mode")
        return agent

    def merge(self, before: Agent, given: Agent, mask: FieldMask) -> Agent:
        """Make an agent from 0.1.0 automatic again, unless its mode must have been chosen.

        That release stored the automatic mode as if someone had chosen it, and no `effective_mode`.
        """
        agent = super().merge(before, given, mask)
        was_filled_in = not before.effective_mode and before.mode == _automatic_mode(before)
        if was_filled_in and not (given.mode and _writes_mode(mask)):
            agent.ClearField("mode")
        return agent

    async def prepare(self, caller: Caller, resource: Agent, before: Agent | None) -> None:
        """Checks only what is newly named, so an editor needn't have the owner's rights."""
        before = before or Agent()
        resource.effective_mode = resource.mode or _automatic_mode(resource)
        if resource.effective_mode == AGENT_MODE_WORKFLOW and not resource.workflow:
            raise InvalidArgument("the mode workflow needs the name of a workflow")
        if resource.effective_mode == AGENT_MODE_WORKFLOW and (
            resource.strict or resource.judge_model or resource.guards
        ):
            raise InvalidArgument(
                "in the mode workflow, strict, judge_model and guards belong to the workflow's own agents"
            )
        for guard in resource.guards:
            rule_for(guard)
        for name in {resource.model, resource.judge_model} - {"", before.model, before.judge_model}:
            await self._identity.check_model(caller, name, PURPOSE_CHAT)
        for name in set(resource.data_sources) - set(before.data_sources):
            await self._data_sources.GetDataSource(
                GetDataSourceRequest(name=name), metadata=caller.credentials
            )
        for name in resource.collections:
            if name not in before.collections:
                await self._collections.GetCollection(
                    GetCollectionRequest(name=name), metadata=caller.credentials
                )
        for name in resource.tools:
            if name not in before.tools and name.casefold() not in self._offers.builtins.by_name:
                await self._offers.remote.find(caller, name)
        if resource.HasField("output_schema"):
            validator_for(unpacked(resource.output_schema, "output_schema"), "output_schema")


def _automatic_mode(agent: Agent) -> AgentMode.ValueType:
    if agent.workflow:
        return AGENT_MODE_WORKFLOW
    return AGENT_MODE_AGENTIC if agent.tools or agent.data_sources else AGENT_MODE_CLASSIC


def _writes_mode(mask: FieldMask) -> bool:
    return not mask.paths or "*" in mask.paths or "mode" in mask.paths
