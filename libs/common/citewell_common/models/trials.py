"""Tries a chat model with a tool and with a schema, to find what it can't do."""

import asyncio
import json
import re
from dataclasses import replace

from pydantic_ai.messages import ModelRequest, ToolReturnPart
from pydantic_ai.tools import ToolDefinition

from citewell.v1.models_pb2 import Model
from citewell_common.models.chat import Prompt, chat, from_user
from citewell_common.models.failures import ModelFailure
from citewell_common.models.providers import chat_client

_WEATHER_TOOL = ToolDefinition(
    name="get_weather",
    description="Gives the current weather in a city.",
    parameters_json_schema={
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
    },
)
_DAYS_SCHEMA = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}
_DAYS_ANSWER = re.compile(r'\{\s*"days"\s*:\s*\d+\s*[,}]')


async def find_limitations(model: Model, seconds: float) -> list[str]:
    """Return a sentence or two for each thing that the model failed at, or did not finish in that time."""
    deadline = asyncio.get_running_loop().time() + seconds
    trials = [
        (_try_tool, "It can't use tools, which the agentic and research modes and spreadsheet totals need"),
        (_try_schema, "It can't follow a JSON schema, which output_schema and the classify node need"),
        (_try_reasoning_effort, "Its reasoning_effort has no effect"),
    ]
    limitations: list[str] = []
    for trial, limitation in trials:
        try:
            async with asyncio.timeout_at(deadline):
                await trial(model)
        except ModelFailure as failure:
            if failure.retryable:
                return [*limitations, f"The test could not be finished: {failure}"]
            limitations.append(f"{limitation}: {failure}")
        except TimeoutError:
            return [*limitations, "The test could not be finished, because the model is too slow."]
    return limitations


async def _try_tool(model: Model) -> None:
    """Go through a whole round, since some servers fail only when they get a call's result."""
    question = from_user(["What is the weather in Oslo? Use the tool."])
    prompt = Prompt("", [question], tools=[_WEATHER_TOOL])
    response = (await chat(model, prompt)).message
    if {call.tool_name for call in response.tool_calls} != {_WEATHER_TOOL.name}:
        raise ModelFailure(model, "did not call the tool that it was told to use", retryable=False)
    results = [ToolReturnPart(call.tool_name, "Rain.", call.tool_call_id) for call in response.tool_calls]
    await chat(model, replace(prompt, messages=[question, response, ModelRequest(results)]))


async def _try_schema(model: Model) -> None:
    instructions = f"Your answer must be JSON only, and match this JSON Schema: {json.dumps(_DAYS_SCHEMA)}"
    prompt = Prompt(instructions, [from_user(["How many days has a week?"])], schema=_DAYS_SCHEMA)
    if not _DAYS_ANSWER.search((await chat(model, prompt)).text):
        raise ModelFailure(model, "gave an answer that doesn't match the schema", retryable=False)


async def _try_reasoning_effort(model: Model) -> None:
    profile = (await chat_client(model)).profile
    can_reason = profile.get("supports_thinking") or profile.get("thinking_always_enabled")
    if model.reasoning_effort and not can_reason:
        raise ModelFailure(model, "is not known to have that setting", retryable=False)
