"""Measures text in tokens, and cuts prose at the clearest break that fits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from semantic_text_splitter import TextSplitter

from citewell_retrieval.models.tokens import token_counter

# Spaces, and words in a script that the tokenizer doesn't know, take up next to no tokens.
_CHARACTERS_PER_TOKEN = 20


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
        by_characters = TextSplitter(tokens * _CHARACTERS_PER_TOKEN)
        for offset, chunk in _by_tokens(self.tokenizer, tokens).chunk_indices(text):
            for inner_offset, part in by_characters.chunk_indices(chunk):
                start = offset + inner_offset
                yield start, start + len(part), self.count(part)


@cache
def _by_tokens(tokenizer: Path, tokens: int) -> TextSplitter:
    return TextSplitter.from_callback(token_counter(tokenizer), tokens)  # its own counting is 6 times slower
