"""One step of an agent while it is being taken."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any, Protocol

from citewell.v1.models_pb2 import Model
from citewell.v1.runs_pb2 import Usage
from citewell_agent.answering.outbox import Outbox
from citewell_common.auth.caller import Caller
from citewell_common.internal.v1.steps_pb2 import StepResult, TakeStepRequest
from citewell_common.models.chat import Prompt, Reply, chat, context_tokens
from citewell_common.usage import add_usage


class Step:
    def __init__(self, caller: Caller, request: TakeStepRequest, opening: Coroutine[Any, Any, Model]) -> None:
        self.caller = caller
        self.request = request
        self.task = request.task
        self.rounds = list(request.rounds)
        self.outbox = Outbox()
        self.model = asyncio.create_task(opening)  # a search needn't wait for it
        self.usage = Usage()

    async def window(self) -> int:
        return await context_tokens(await self.model)

    async def ask(self, prompt: Prompt, *, as_answer: bool = False) -> Reply:
        """The call that the step is for. Its reasoning is shown as it comes, and so is an answer."""
        on_text = partial(self.outbox.write, "answer_delta") if as_answer else None
        return self._counted(
            await chat(await self.model, prompt, on_text, partial(self.outbox.write, "reasoning_delta"))
        )

    async def ask_aside(self, prompt: Prompt) -> Reply:
        return self._counted(await chat(await self.model, prompt))

    def result(self, reply: Reply) -> StepResult:
        return StepResult(
            text=reply.text, reasoning=reply.reasoning, usage=self.usage, model=self.model.result().name
        )

    def _counted(self, reply: Reply) -> Reply:
        add_usage(self.usage, reply.usage)
        return reply


class Mode(Protocol):
    async def take(self, step: Step) -> StepResult: ...
