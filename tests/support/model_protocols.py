"""How OpenAI, Anthropic and Google each stream the pieces of a reply."""

import json
import secrets
from dataclasses import dataclass, field

INPUT_TOKENS, OUTPUT_TOKENS = 11, 7


@dataclass
class Thought:
    text: str
    signature: str = ""


@dataclass
class ToolCall:
    name: str
    arguments: dict | str = field(default_factory=dict)  # a string is sent as it is
    signature: str = ""
    id: str = field(default_factory=lambda: f"call_{secrets.token_hex(4)}")

    @property
    def halves(self):
        text = self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)
        return text[: len(text) // 2], text[len(text) // 2 :]


def openai(pieces, ending):
    """A piece that is a dict is a delta, as it is."""

    def chunk(choices, **more):
        head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
        return {**head, "choices": choices, **more}

    def deltas(piece):
        match piece:
            case str():
                yield {"content": piece}
            case Thought():
                yield {"reasoning_content": piece.text}
            case ToolCall(halves=(first, second)):
                start = {
                    "id": piece.id,
                    "type": "function",
                    "function": {"name": piece.name, "arguments": first},
                }
                if piece.signature:
                    start["extra_content"] = {"google": {"thought_signature": piece.signature}}
                for part in (start, {"function": {"arguments": second}}):
                    yield {"tool_calls": [{"index": calls, **part}]}
            case _:
                yield piece

    calls = 0
    for piece in pieces:
        for delta in deltas(piece):
            yield chunk([{"index": 0, "delta": delta, "finish_reason": None}])
        calls += isinstance(piece, ToolCall | dict)
    if ending:
        reason = "tool_calls" if calls and ending == "stop" else ending
        yield chunk([{"index": 0, "delta": {}, "finish_reason": reason}])
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        yield chunk([], usage={**usage, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS})
        yield "[DONE]"


def anthropic(pieces, ending):
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    index, open_block = -1, None
    for piece in pieces:
        block, deltas = _anthropic_block(piece)
        if block != open_block:
            if open_block:
                yield {"type": "content_block_stop", "index": index}
            index, open_block = index + 1, block
            yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
    if ending:
        if open_block:
            yield {"type": "content_block_stop", "index": index}
        natural = "tool_use" if open_block and open_block["type"] == "tool_use" else "end_turn"
        reason = {"stop": natural, "length": "max_tokens"}[ending]
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": {"output_tokens": OUTPUT_TOKENS},
        }
        yield {"type": "message_stop"}


def _anthropic_block(piece):
    match piece:
        case Thought():
            signed = [{"type": "signature_delta", "signature": piece.signature}] * bool(piece.signature)
            block = {"type": "thinking", "thinking": "", "signature": ""}
            return block, [{"type": "thinking_delta", "thinking": piece.text}, *signed]
        case ToolCall():
            block = {"type": "tool_use", "id": piece.id, "name": piece.name, "input": {}}
            return block, [{"type": "input_json_delta", "partial_json": half} for half in piece.halves]
    return {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece}]


def google(pieces, ending):
    def candidate(piece, **more):
        content = {"role": "model", "parts": [_google_part(piece)]}
        return {"candidates": [{"content": content, **more}], "modelVersion": "m"}

    yield from map(candidate, pieces)
    if ending:
        last = candidate("", finishReason={"stop": "STOP", "length": "MAX_TOKENS"}[ending])
        yield {
            **last,
            "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
        }


def _google_part(piece):
    signed = {"thoughtSignature": piece.signature} if getattr(piece, "signature", "") else {}
    match piece:
        case Thought():
            return {"text": piece.text, "thought": True, **signed}
        case ToolCall():
            return {"functionCall": {"name": piece.name, "args": piece.arguments}, **signed}
    return {"text": piece}


BY_PATH_ENDING = {"/v1/chat/completions": openai, "/v1/messages": anthropic, ":streamGenerateContent": google}
