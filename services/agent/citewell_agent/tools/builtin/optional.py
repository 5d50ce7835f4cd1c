"""The built-in tools that an agent must name to have: `fetch_url`, `remember` and `recall`."""

from dataclasses import dataclass
from typing import Any

from citewell_agent.attachments import warning_lines
from citewell_agent.memories import MAX_MEMORY_CHARACTERS, Memories
from citewell_agent.tools.builtin.definition import Builtin, saying, text
from citewell_common.addresses import FETCH_URL
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.calls_pb2 import CallContext, MakeCallResponse
from citewell_common.internal.v1.retrieval_pb2 import ExtractRequest
from citewell_common.rpc.stubs import RetrievalStub

_FETCH_SECONDS = 240  # to download, and then to read


@dataclass(frozen=True)
class OptionalTools:
    retrieval: RetrievalStub
    memories: Memories

    def builtins(self) -> list[Builtin]:
        return [
            Builtin(
                FETCH_URL,
                "Read a public web page or file as text. Give an address exactly as the user or a source "
                "gave it; any other needs the user's approval.",
                {"url": text("Starts with http:// or https://.", minLength=1, maxLength=2000)},
                {},
                self._fetch,
                is_evidence=True,
            ),
            Builtin(
                "remember",
                "Note a lasting fact about the user, for later conversations.",
                {
                    "text": text(
                        "The fact, in a sentence that stands alone.",
                        minLength=1,
                        maxLength=MAX_MEMORY_CHARACTERS,
                    )
                },
                {},
                self._remember,
                read_only=False,
            ),
            Builtin(
                "recall",
                "Look up what was noted about the user in earlier conversations.",
                {},
                {"query": text("What you are looking for.")},
                self._recall,
                is_evidence=True,
            ),
        ]

    async def _fetch(
        self, caller: Caller, context: CallContext, arguments: dict[str, Any]
    ) -> MakeCallResponse:
        request = ExtractRequest(url=arguments["url"])
        page = await self.retrieval.Extract(request, metadata=caller.credentials, timeout=_FETCH_SECONDS)
        return saying(f"{page.title}\n\n{warning_lines(page)}{page.text}".strip() or "It has no text.")

    async def _remember(
        self, caller: Caller, context: CallContext, arguments: dict[str, Any]
    ) -> MakeCallResponse:
        await self.memories.remember(caller, arguments["text"])
        return saying("Remembered.")

    async def _recall(
        self, caller: Caller, context: CallContext, arguments: dict[str, Any]
    ) -> MakeCallResponse:
        found = await self.memories.recall(caller, arguments.get("query", ""))
        lines = [f"{memory.create_time.ToDatetime():%Y-%m-%d}: {memory.text}" for memory in found]
        return saying("\n".join(lines) or "Nothing has been noted.", nothing_new=not found)
