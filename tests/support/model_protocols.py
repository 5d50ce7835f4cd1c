"""How each provider streams the pieces of a reply."""

import json
import secrets
import struct
import zlib
from dataclasses import dataclass, field
from itertools import chain, groupby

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


def openai_responses(pieces, ending):
    """A thought's signature is its encrypted content."""
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": []}
    yield {"type": "response.created", "response": {**response, "status": "in_progress"}}
    # Neighbouring texts make one item, and anything else an item of its own.
    for index, (_, group) in enumerate(groupby(pieces, lambda piece: isinstance(piece, str) or piece)):
        yield from ({"output_index": index, **event} for event in _response_item(index, group))
    if ending:
        status = {"stop": "completed", "length": "incomplete"}[ending]
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        response |= {
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"} if ending == "length" else None,
            "usage": {**usage, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS},
        }
        yield {"type": f"response.{status}", "response": response}


def _response_item(index, pieces):
    first = next(pieces)
    match first:
        case Thought():
            item = {"type": "reasoning", "id": f"rs_{index}", "summary": []}
            place = {"item_id": item["id"], "summary_index": 0}
            part = {"type": "summary_text", "text": ""}
            yield {"type": "response.output_item.added", "item": item}
            yield {"type": "response.reasoning_summary_part.added", **place, "part": part}
            yield {"type": "response.reasoning_summary_text.delta", **place, "delta": first.text}
            done = {"summary": [part | {"text": first.text}], "encrypted_content": first.signature}
        case ToolCall():
            item = {"type": "function_call", "id": f"fc_{index}", "call_id": first.id, "name": first.name}
            yield {"type": "response.output_item.added", "item": item | {"arguments": ""}}
            for half in first.halves:
                yield {"type": "response.function_call_arguments.delta", "item_id": item["id"], "delta": half}
            done = {"arguments": "".join(first.halves)}
        case _:
            item = {"type": "message", "id": f"msg_{index}", "role": "assistant", "content": []}
            yield {"type": "response.output_item.added", "item": item}
            place, whole = {"item_id": item["id"], "content_index": 0}, ""
            for text in chain([first], pieces):
                whole += text
                yield {"type": "response.output_text.delta", **place, "delta": text}
            done = {"content": [{"type": "output_text", "text": whole, "annotations": []}]}
    yield {"type": "response.output_item.done", "item": item | done}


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


def bedrock(pieces, ending):
    """Its events are frames of AWS's binary event stream."""
    yield _aws_frame("messageStart", role="assistant")
    reason = "end_turn"
    for index, (_, block) in enumerate(groupby(pieces, lambda each: getattr(each, "id", type(each)))):
        for piece in block:
            if isinstance(piece, ToolCall):
                reason = "tool_use"
                start = {"toolUse": {"toolUseId": piece.id, "name": piece.name}}
                yield _aws_frame("contentBlockStart", contentBlockIndex=index, start=start)
            for delta in _bedrock_deltas(piece):
                yield _aws_frame("contentBlockDelta", contentBlockIndex=index, delta=delta)
        yield _aws_frame("contentBlockStop", contentBlockIndex=index)
    if ending:
        yield _aws_frame("messageStop", stopReason={"stop": reason, "length": "max_tokens"}[ending])
        usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS}
        yield _aws_frame("metadata", usage={**usage, "totalTokens": INPUT_TOKENS + OUTPUT_TOKENS})


def _bedrock_deltas(piece):
    match piece:
        case Thought():
            parts = {"text": piece.text, "signature": piece.signature}
            return [{"reasoningContent": {name: value}} for name, value in parts.items() if value]
        case ToolCall():
            return [{"toolUse": {"input": half}} for half in piece.halves]
    return [{"text": piece}]


def _aws_frame(event_type, **fields):
    string_type = 7
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name, string_type, len(value), value)
        for name, value in ((b":message-type", b"event"), (b":event-type", event_type.encode()))
    )
    payload = json.dumps(fields).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


BY_PATH = {
    r".*/(v1|deployments/[^/]+)/chat/completions": openai,
    r".*/(v1|openai)/responses": openai_responses,
    r".*/v1/messages": anthropic,
    r".*/publishers/anthropic/models/[^/]+:streamRawPredict": anthropic,
    r".*:streamGenerateContent": google,
    r"/model/[^/]+/converse-stream": bedrock,
}
