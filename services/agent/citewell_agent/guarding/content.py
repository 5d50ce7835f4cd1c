"""An agent's content guards, around each call to a model."""

import asyncio
import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pydantic_ai import messages

from citewell.v1.agents_pb2 import Agent
from citewell.v1.guards_pb2 import GUARD_SCOPE_INPUT, GUARD_SCOPE_OUTPUT
from citewell.v1.models_pb2 import Model
from citewell_agent.guarding.rules import Rule, rule_for
from citewell_agent.guarding.screens import Screen
from citewell_common.models.chat import Allowance, Listener, Prompt, Reply, chat, from_user


class ContentGuards:
    def __init__(self, agent: Agent) -> None:
        self._own_words = agent.instructions
        self._input = _Side(
            (rule_for(each) for each in agent.guards if each.applies_to != GUARD_SCOPE_OUTPUT),
            "what goes to the model",
        )
        self._output = _Side(
            (rule_for(each) for each in agent.guards if each.applies_to != GUARD_SCOPE_INPUT),
            "the model's reply",
        )

    def admitted(self, text: str) -> str:
        return self._input.text(text)

    async def reply_to(
        self, model: Model, instructions: str, parts: Iterable[str], allowance: Allowance
    ) -> Reply:
        return await self.chat(model, Prompt(instructions, [from_user(parts)]), allowance)

    async def chat(
        self,
        model: Model,
        prompt: Prompt,
        allowance: Allowance,
        on_text: Listener | None = None,
        on_reasoning: Listener | None = None,
    ) -> Reply:
        if self._input.rules:
            prompt = await asyncio.to_thread(self._admitted, prompt)
        if not self._output.rules:
            return await chat(model, prompt, on_text, on_reasoning, allowance)
        text, reasoning = _Stream(self._output, on_text), _Stream(self._output, on_reasoning)
        reply = await chat(model, prompt, text.feed, reasoning.feed, allowance)
        return replace(
            reply, reasoning=reasoning.ended(), text=text.ended(), message=self._output.message(reply.message)
        )

    def _admitted(self, prompt: Prompt) -> Prompt:
        """The agent's own instructions may well name what they forbid."""
        own = self._own_words if prompt.instructions.startswith(self._own_words) else ""
        return replace(
            prompt,
            instructions=own + self._input.text(prompt.instructions.removeprefix(own)),
            messages=[self._input.message(each) for each in prompt.messages],
        )


class _Side:
    def __init__(self, rules: Iterable[Rule], what: str) -> None:
        self.rules = list(rules)
        self._what = what

    def screen(self) -> Screen:
        return Screen(self.rules, self._what)

    def text(self, text: str) -> str:
        return self.screen().feed(text, is_last=True)

    def message(self, message: Any) -> Any:
        return replace(message, parts=list(map(self._part, message.parts)))

    def _part(self, part: Any) -> Any:
        if isinstance(part, messages.ToolCallPart):
            try:
                arguments = json.loads(part.args_as_json_str())
            except (RecursionError, ValueError):
                return replace(part, args=self._value(part.args))
            masked = self._value(arguments)
            return part if masked == arguments else replace(part, args=json.dumps(masked))
        # A provider demands its model's reasoning back unchanged. It is shown only as it was streamed.
        if isinstance(part, messages.ThinkingPart) or not hasattr(part, "content"):
            return part
        return replace(part, content=self._value(part.content))

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._value(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._value, value))
        if isinstance(value, str | int) and (masked := self.text(str(value))) != str(value):
            return masked
        return value


class _Stream:
    def __init__(self, side: _Side, listener: Listener | None) -> None:
        self._screen = side.screen()
        self._listener = listener
        self._pieces: list[str] = []

    def feed(self, piece: str, *, is_last: bool = False) -> None:
        if passed := self._screen.feed(piece, is_last=is_last):
            self._pieces.append(passed)
            if self._listener:
                self._listener(passed)

    def ended(self) -> str:
        self.feed("", is_last=True)
        return "".join(self._pieces)
