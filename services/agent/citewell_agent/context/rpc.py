from dataclasses import dataclass

from citewell_agent.context.budget import ContextBudget
from citewell_agent.context.builder import ContextBuilder
from citewell_agent.context.presentation import present_sources
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.context_pb2 import BuildContextRequest, BuildContextResponse


@dataclass(frozen=True)
class ContextService:
    builder: ContextBuilder

    async def build_context(self, caller: Caller, request: BuildContextRequest) -> BuildContextResponse:
        context = await self.builder.build(caller, request.search, ContextBudget())
        for number, source in enumerate(context.sources, 1):
            source.number = number
        return BuildContextResponse(
            text=present_sources(context.sources),
            hits=context.hits,
            degraded=context.is_degraded,
            filter_matches_nothing=context.filter_matches_nothing,
        )
