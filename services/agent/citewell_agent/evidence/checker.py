"""Runs the check off the event loop."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from anyio import to_thread

from citewell.v1.evidence_pb2 import Evidence
from citewell.v1.sources_pb2 import Source
from citewell_agent.evidence.check import check
from citewell_common.auth.caller import Caller
from citewell_common.rpc.stubs import LanguageStub


@dataclass(frozen=True)
class Checker:
    languages: LanguageStub

    async def check(
        self, caller: Caller, answer: str, sources: Iterable[Source], given: str, *, shown: str | None = None
    ) -> Evidence:
        return await to_thread.run_sync(partial(check, answer, list(sources), given, shown=shown))
