"""Estimates of tokens, for when a server's own count is missing or in doubt."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:  # it is slow to import, and the retrieval service needs only the estimates
    from pydantic_ai.messages import ModelMessage

# Current tokenizers get about this many letters into a token in any alphabet, whatever their bytes.
_LETTERS_A_TOKEN = 4
_TOKENS_A_DENSE_CHARACTER = 0.6

# Each of these stands for a syllable or a word.
_DENSE_CHARACTER = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Emoji_Presentation}]")
# Tokenizers split text about like this before they look anything up, so each match is a token or more.
# A word includes its vowel signs, joiners and apostrophes.
_PRE_TOKEN = regex.compile(r"(?V1)\p{Han}{1,3}|[[\p{L}\p{M}\p{Cf}'’]--\p{Han}]+|\d{1,3}")
_PRE_TOKEN_MARGIN = 0.9  # a few have tokens of several words
_MOST_BYTES_A_TOKEN = 5
_FEWEST_BYTES_A_TOKEN = 2.5


def texts_in(said: Iterable["ModelMessage"]) -> Iterator[str]:
    """Yield the texts and tool arguments. Reasoning is left out, since many servers drop it from a prompt."""
    for part in (part for message in said for part in message.parts if part.part_kind != "thinking"):
        content = getattr(part, "content", None) or getattr(part, "args", "")
        for piece in content if isinstance(content, list) else [content]:
            if isinstance(piece, str | dict):
                yield str(piece)


def fractional_tokens(text: str) -> float:
    """Return the likely count without rounding it, so that the pieces of a stream add up."""
    dense = len(_DENSE_CHARACTER.findall(text))
    return dense * _TOKENS_A_DENSE_CHARACTER + (len(text) - dense) / _LETTERS_A_TOKEN


def likely_tokens(text: str) -> int:
    return 1 + int(fractional_tokens(text))


def least_tokens(text: str) -> int:
    """Return a count that no common tokenizer stays under."""
    by_words = int(_PRE_TOKEN_MARGIN * len(_PRE_TOKEN.findall(text)))
    return min(by_words, _size_in_bytes(text) // _MOST_BYTES_A_TOKEN)


def most_tokens(text: str) -> int:
    """Return a count that ordinary text stays under."""
    return math.ceil(_size_in_bytes(text) / _FEWEST_BYTES_A_TOKEN)


def _size_in_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
