"""One step of an agent while it is being taken."""

import asyncio
from functools import partial
from typing import Protocol

from citewell.v1.runs_pb2 import Usage
from citewell_agent.answering.attached import AttachedFile
from citewell_agent.answering.budget import Budget
from citewell_agent.answering.guards import Limit
from citewell_agent.answering.outbox import Outbox
from citewell_agent.evidence.checker import Checker
from citewell_agent.guarding.content import ContentGuards
from citewell_agent.models import open_model
from citewell_common.auth.caller import Caller
from citewell_common.identity import Identity
from citewell_common.internal.v1.steps_pb2 import (
    Helper,
    SmallWindow,
    StepFailure,
    StepResult,
    TakeStepRequest,
)
from citewell_common.models.chat import Allowance, Listener, Prompt, Reply
from citewell_common.models.failures import WIDEN_THE_WINDOW, PromptTruncated
from citewell_common.models.sizes import likely_tokens
from citewell_common.models.truncation import SMALLEST_USEFUL_WINDOW
from citewell_common.models.windows import context_tokens, known_window, remember_window
from citewell_common.usage import add_usage

_SMALLEST_USUAL_WINDOW = 2048  # a count may be far below the window, if whole messages were dropped


class Step:
    def __init__(
        self, caller: Caller, request: TakeStepRequest, identity: Identity, checker: Checker
    ) -> None:
        self.caller = caller
        self.request = request
        self.task = request.task
        self.rounds = list(request.rounds)
        self.files: list[AttachedFile] = []
        self.outbox = Outbox()
        self.guards = ContentGuards(self.task.agent)
        self.check = partial(checker.check, caller)
        self.open_model = partial(identity.named_model, caller.workspace)
        opening = open_model(identity, caller, self.task.agent.model, on_fallback=self.task.on_fallback)
        self.model = asyncio.create_task(opening)  # a search needn't wait for it
        self.is_strict = self.task.agent.strict or self.task.HasField("brief")
        self.usage = Usage()
        self.budget = Budget(caller, self.task.agent.limits, request)
        self.smaller_window: SmallWindow | None = None  # to try next, if a prompt of this step was truncated
        self.judge_failure: StepFailure | None = None  # it holds the answer, once the mode has finished that

    def waits_for(self, helper: Helper.ValueType) -> bool:
        """Say whether the helper's outage is to be waited out. Otherwise the step goes on without it."""
        return helper not in self.request.optional_helpers

    async def window(self) -> int:
        return self.task.small_window.tokens or await context_tokens(await self.model)

    async def known_window(self) -> int | None:
        """Return the window only if it is more than a guess, so that nothing is cut for a guess."""
        return self.task.small_window.tokens or await known_window(await self.model)

    async def ask(self, prompt: Prompt, *, as_answer: bool = False) -> Reply:
        """The call that the step is for. Its reasoning is shown as it comes, and so is an answer."""
        on_reasoning = None if self.is_strict else partial(self.outbox.write, "reasoning_delta")
        allowance = await self.budget.allowance_for(await self.model)
        return await self._call(prompt, allowance, self.say if as_answer else None, on_reasoning)

    def say(self, piece: str) -> None:
        """A strict agent's answer comes only with the finished step."""
        if not self.is_strict:
            self.outbox.write("answer_delta", piece)

    async def ask_aside(self, prompt: Prompt) -> Reply:
        return await self._call(prompt, await self.budget.short_allowance_for(await self.model))

    def limit_that_stopped(self, reply: Reply) -> Limit:
        if reply.stopped_at == "time":
            return Limit("time")
        return self.budget.reached_limit() or Limit("length")

    def result(self, reply: Reply) -> StepResult:
        text = "" if self.is_strict and reply.message.tool_calls else reply.text
        reasoning = "" if self.is_strict else reply.reasoning
        return StepResult(text=text, reasoning=reasoning, usage=self.usage, model=self.model.result().name)

    async def _call(
        self,
        prompt: Prompt,
        allowance: Allowance,
        on_text: Listener | None = None,
        on_reasoning: Listener | None = None,
    ) -> Reply:
        model, size = await self.model, likely_tokens(prompt.text)
        self.smaller_window = None
        if 0 < self.task.small_window.truncated_prompt_tokens <= size:  # refitting has not made it smaller
            raise PromptTruncated(model, Usage(), outcome="which can't be shortened any more")
        try:
            reply = await self.guards.chat(model, prompt, allowance, on_text, on_reasoning)
        except PromptTruncated as error:
            self._count(error.usage)
            # With no count, all that is known is that this prompt was too long.
            tokens_that_fit = error.counted_tokens or error.window or size // 2
            window = await self._window_after_truncation(tokens_that_fit, size)
            if error.window:
                remember_window(model, error.window)
            if window >= SMALLEST_USEFUL_WINDOW:
                self.smaller_window = SmallWindow(tokens=window, truncated_prompt_tokens=size)
            raise
        self._count(reply.usage)
        if reply.prompt_in_doubt:
            await self._refit_once(reply, size)
        return reply

    async def _refit_once(self, reply: Reply, prompt_tokens: int) -> None:
        """Ask again with a shorter prompt, and after that only say so, since the model may be healthy."""
        model, counted = await self.model, reply.message.usage.input_tokens
        if not self.task.HasField("small_window"):
            self.smaller_window = SmallWindow(
                tokens=await self._window_after_truncation(counted, prompt_tokens)
            )
            raise PromptTruncated(model, Usage(), counted)
        if not reply.message.tool_calls:
            self.outbox.notify(
                "prompt_undercounted",
                f"The server of model {model.name!r} counted only {counted:,} tokens of a longer prompt. "
                f"Unless it leaves out cached tokens, it dropped the rest; {WIDEN_THE_WINDOW}.",
            )

    async def _window_after_truncation(self, tokens_that_fit: int, prompt_tokens: int) -> int:
        estimate = max(tokens_that_fit, _SMALLEST_USUAL_WINDOW)
        window = await self.window()
        # A call that ran beside this one may have found the window out after this prompt was made.
        was_fitted = prompt_tokens <= window <= estimate
        if was_fitted or self.task.HasField("small_window"):
            return window // 2
        return min(estimate, window)

    def _count(self, usage: Usage) -> None:
        add_usage(self.usage, usage)
        self.budget.spend(usage)


class Mode(Protocol):
    async def take(self, step: Step) -> StepResult: ...
