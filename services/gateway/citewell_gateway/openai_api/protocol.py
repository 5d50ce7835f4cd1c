"""OpenAI's chat completions protocol, as runs."""

from typing import Any, Literal

from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, ValidationError

from citewell.codec import from_json, to_json
from citewell.errors import CitewellError, InvalidArgument
from citewell.v1.runs_pb2 import CreateRunRequest, Run

_SPEAKERS = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


class _Part(BaseModel):
    type: Literal["text"]
    text: str


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: list[_Part] | str | None = None

    @property
    def text(self) -> str:
        return (
            "\n".join(part.text for part in self.content)
            if isinstance(self.content, list)
            else self.content or ""
        )


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: dict[str, Any] = Field(default_factory=dict)

    @property
    def output_schema(self) -> object:
        return None if self.type == "text" else self.json_schema.get("schema", {"type": "object"})


class ChatRequest(BaseModel):
    """Other fields, such as `temperature` and `tools`, are ignored: the agent decides how it answers."""

    model: str = Field(min_length=1)
    messages: list[_Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    response_format: _ResponseFormat | None = None
    n: Literal[1] | None = None

    @classmethod
    def parse(cls, body: object) -> "ChatRequest":
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(part) for part in first["loc"] if "[" not in str(part)) or "the body"
            raise InvalidArgument(f"{place}: {first['msg']}") from None

    def as_run(self) -> CreateRunRequest:
        spoken = [message for message in self.messages if message.role in ("user", "assistant", "tool")]
        if not spoken or spoken[-1].role != "user":
            raise InvalidArgument("messages must end with one from the user")
        earlier = [
            {"speaker": _SPEAKERS[message.role], "text": message.text}
            for message in self.messages
            if message is not spoken[-1] and message.role in _SPEAKERS
        ]
        return from_json(
            CreateRunRequest,
            {
                "agent": self.model,
                "question": spoken[-1].text,
                "history": {"messages": earlier},
                "output_schema": self.response_format and self.response_format.output_schema,
            },
        )


def completion(run: Run, kind: str, choice: dict[str, Any] | None, **fields: Any) -> dict[str, Any]:
    choices = [] if choice is None else [{"index": 0, "finish_reason": None, **choice}]
    about = {
        "id": f"chatcmpl-{run.id}",
        "object": kind,
        "created": run.create_time.seconds,
        "model": run.agent,
    }
    return {**about, "choices": choices, **fields}


def usage_of(run: Run) -> dict[str, int]:
    usage = run.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
    }


def citations_of(run: Run) -> list[dict[str, Any]]:
    return [to_json(citation) for citation in run.citations]


def error_body(error: CitewellError) -> dict[str, Any]:
    kind = "invalid_request_error" if error.http_code < 500 else "server_error"
    return {"error": {"message": str(error), "type": kind, "param": None, "code": error.status_name()}}


def error_response(error: CitewellError) -> JSONResponse:
    # A failed run has had its retries. OpenAI's clients would start it twice more.
    return JSONResponse(error_body(error), error.http_code, {"x-should-retry": "false"})
