"""Measures text in tokens, and cuts prose at the clearest break that fits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from semantic_text_splitter import TextSplitter

from citewell_retrieval.models.tokens import token_counter

# Spaces, and words in a script that the tokenizer doesn't know, take up next to no tokens.
_CHARACTERS_PER_TOKEN = 20
# The library's time grows with the square of a line's length, so it gets a long text in stretches.
_STRETCH_CHARACTERS = 50_000


@dataclass(frozen=True)
class Splitter:
    tokenizer: Path

    def count(self, text: str) -> int:
        """Return the text's size in tokens. So that this is quick, a long text's size is a lower bound."""
        at_least = -(-len(text) // _CHARACTERS_PER_TOKEN)
        return at_least if at_least > 1000 else max(at_least, token_counter(self.tokenizer)(text))

    def split(self, text: str, tokens: int) -> Iterator[tuple[int, int, int]]:
        """Yield the start, the end and the size of each part. No part has more than this many tokens."""
        if (size := self.count(text)) <= tokens:
            yield 0, len(text), size
            return
        position = 0
        while position < len(text):
            end = position + _STRETCH_CHARACTERS
            parts = list(self._parts(text[position:end], tokens, position))
            if end < len(text) and len(parts) > 1:
                end, _ = parts.pop()  # the stretch may end inside a word
            yield from ((start, start + len(part), self.count(part)) for start, part in parts)
            position = end

    def _parts(self, stretch: str, tokens: int, position: int) -> Iterator[tuple[int, str]]:
        by_characters = TextSplitter(tokens * _CHARACTERS_PER_TOKEN)
        for offset, chunk in _by_tokens(self.tokenizer, tokens).chunk_indices(stretch):
            for inner_offset, part in by_characters.chunk_indices(chunk):
                yield position + offset + inner_offset, part


@cache
def _by_tokens(tokenizer: Path, tokens: int) -> TextSplitter:
    return TextSplitter.from_callback(token_counter(tokenizer), tokens)  # its own counting is 6 times slower
