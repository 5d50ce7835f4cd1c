"""Tells from a server's count of a prompt's tokens that it dropped part of the prompt.

Ollama gives no other sign. It drops the oldest messages until the rest fit its window, keeping the system
message and the last one (`server/prompt.go`). If those are still too long, its runner keeps the first few
tokens and the end. `prompt_tokens` is the count of what was left.
"""

from citewell_common.models.sizes import least_tokens, likely_tokens

OLLAMA_FINGERPRINT = "fp_ollama"  # its `system_fingerprint`

# Some proxies report a small constant, or only the tokens that were not cached.
_LEAST_CREDIBLE_COUNT = 256
_USUAL_WINDOWS = [2**power for power in range(10, 19)]
# By its version, the runner leaves the whole window, one token less, or half of it and two tokens.
_COUNTS_AFTER_A_CUT = {count for size in _USUAL_WINDOWS for count in (size, size - 1, size // 2 + 2)}


def was_truncated(prompt: str, counted_tokens: int, fingerprint: str | None) -> bool:
    is_credible = counted_tokens >= _LEAST_CREDIBLE_COUNT or fingerprint == OLLAMA_FINGERPRINT
    if not (is_credible and 0 < counted_tokens < likely_tokens(prompt)):
        return False
    return counted_tokens in _COUNTS_AFTER_A_CUT or counted_tokens < least_tokens(prompt)
