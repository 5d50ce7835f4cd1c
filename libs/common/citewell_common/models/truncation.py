"""Tells from a server's count of a prompt's tokens that it dropped part of the prompt.

Ollama gives no other sign. It drops the oldest messages until the rest fit its window, keeping the system
message and the last one (`server/prompt.go`). If those are still too long, its runner keeps the first few
tokens and the end. `prompt_tokens` is the count of what was left.
"""

from collections.abc import Iterable, Sequence
from enum import Enum, auto

from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.usage import RequestUsage

from citewell_common.models.sizes import least_tokens, most_tokens, texts_in

OLLAMA_FINGERPRINT = "fp_ollama"  # its `system_fingerprint`

_LEAST_CREDIBLE_COUNT = 256  # some proxies report a small constant
SMALLEST_USEFUL_WINDOW = 512
_USUAL_WINDOWS = [2**power for power in range(10, 19)]
_ROUND_WINDOWS = range(1000, 257_000, 1000)  # as people set them
_FRAMING_TOKENS = 30  # at most, for a message's role, call id and markup


class Truncation(Enum):
    NONE = auto()
    # The server is Ollama, whose count of a second prompt will settle the matter.
    TO_BE_CHECKED = auto()
    # The count is too low, but a proxy that leaves out cached tokens without saying so looks the same.
    SUSPECTED = auto()
    CERTAIN = auto()


def truncation_of(preamble: str, messages: Sequence[ModelMessage], response: ModelResponse) -> Truncation:
    """Judge a response's count. The preamble is what is never dropped: the instructions and the tools."""
    counted = response.usage.input_tokens
    if not counted:
        return Truncation.NONE
    cached = _cached_tokens(response.usage)
    least = least_tokens(preamble) + _least(messages)
    is_at_a_cut = _is_left_by_a_cut(counted, _USUAL_WINDOWS)
    if is_at_a_cut and cached <= counted < least:
        return Truncation.CERTAIN
    if (response.provider_details or {}).get("system_fingerprint") == OLLAMA_FINGERPRINT:
        may_be_cut = is_at_a_cut or _is_left_by_a_cut(counted, _ROUND_WINDOWS)
        is_in_doubt = may_be_cut or counted < least or _may_lack_messages(preamble, messages, counted)
        return Truncation.TO_BE_CHECKED if is_in_doubt else Truncation.NONE
    # Truncation leaves the preamble and the last message, or a full window. A lower count has another cause.
    least_left = min(least_tokens(preamble) + _least(messages[-1:]), SMALLEST_USEFUL_WINDOW)
    if counted >= max(least_left, _LEAST_CREDIBLE_COUNT) and counted + cached < least:
        return Truncation.SUSPECTED
    return Truncation.NONE


def window_cut_to(counted: int) -> int | None:
    """Return the window of a truncated prompt, if its count is just what a usual window leaves."""
    return next((window for window in _USUAL_WINDOWS if _is_left_by_a_cut(counted, [window])), None)


def _is_left_by_a_cut(counted: int, windows: Iterable[int]) -> bool:
    """By its version, the runner leaves the whole window, one token less, or half of it and two tokens."""
    return any(counted in (size, size - 1, size // 2 + 2) for size in windows)


def _may_lack_messages(preamble: str, messages: Sequence[ModelMessage], counted: int) -> bool:
    """Return whether the count grew too little since the last step, or stopped just short of a window."""
    if len(messages) < 2:
        return False
    previous = messages[-2]
    if isinstance(previous, ModelResponse) and previous.usage.input_tokens:
        if counted < previous.usage.input_tokens + _least(messages[-1:]):
            return True
        most = previous.usage.total_tokens + _most(messages[-2:])
    else:
        most = most_tokens(preamble) + _most(messages)
    # A message is dropped only if there is no room left for it.
    with_one_more = counted + max(_most([message]) for message in messages[:-1])
    return any(counted <= window < min(most, with_one_more) for window in _USUAL_WINDOWS)


def _cached_tokens(usage: RequestUsage) -> int:
    """Return the tokens that were cached. Servers differ in whether their count includes these."""
    under_other_names = (count for name, count in usage.details.items() if "cache" in name)
    return max([usage.cache_read_tokens + usage.cache_write_tokens, *under_other_names])


def _least(messages: Sequence[ModelMessage]) -> int:
    return sum(map(least_tokens, texts_in(messages)))


def _most(messages: Sequence[ModelMessage]) -> int:
    return sum(most_tokens(text) + _FRAMING_TOKENS for text in texts_in(messages))
