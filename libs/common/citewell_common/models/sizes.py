"""Estimates of tokens, for when a server's own count is missing or in doubt."""

import re
from collections.abc import Iterable, Iterator

from pydantic_ai.messages import ModelMessage, ThinkingPart

BYTES_A_TOKEN = 4  # in ordinary English

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
# Tokenizers split text about like this before they look anything up, so each match is a token or more.
_PRE_TOKEN = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W\d_{_UNSPACED}]+|\d{{1,3}}")
_PRE_TOKEN_MARGIN = 0.9  # a few have tokens of several words
_MOST_BYTES_A_TOKEN = 5


def texts_in(said: Iterable[ModelMessage]) -> Iterator[str]:
    """Yield the texts and tool arguments. Reasoning is left out, since many servers drop it from a prompt."""
    for part in (part for message in said for part in message.parts if not isinstance(part, ThinkingPart)):
        content = getattr(part, "content", None) or getattr(part, "args", "")
        for piece in content if isinstance(content, list) else [content]:
            if isinstance(piece, str | dict):
                yield str(piece)


def size_in_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def likely_tokens(text: str) -> int:
    return 1 + size_in_bytes(text) // BYTES_A_TOKEN


def least_tokens(text: str) -> int:
    """Return a count that no common tokenizer stays under."""
    by_words = int(_PRE_TOKEN_MARGIN * len(_PRE_TOKEN.findall(text)))
    return min(by_words, size_in_bytes(text) // _MOST_BYTES_A_TOKEN)
