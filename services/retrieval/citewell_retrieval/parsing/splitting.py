"""Splits sections into passages that fit the embedder's window."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from semantic_text_splitter import TextSplitter

from citewell_retrieval.models.tokens import token_counter
from citewell_retrieval.parsing.tables import TABLE

# Spaces, and words in a script that the tokenizer doesn't know, take up next to no tokens.
_BY_CHARACTERS = TextSplitter(4000)


class Splitter:
    def __init__(self, tokenizer: Path, tokens: int) -> None:
        self._tokenizer = tokenizer
        self._tokens = tokens

    def split(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Each passage's start, end and text. Every part of a table that is split gets the table's header."""
        position = 0
        for table in TABLE.finditer(text):
            if self._is_longer(table[0], self._tokens) and not self._is_longer(
                table["header"], self._tokens * 3 // 4
            ):
                yield from self._pieces(text, position, table.start(), self._tokens)
                yield from self._table_pieces(text, table)
                position = table.end()
        yield from self._pieces(text, position, len(text), self._tokens)

    def _table_pieces(self, text: str, table: re.Match[str]) -> Iterator[tuple[int, int, str]]:
        header = table["header"]
        eighths = (self._tokens * eighth // 8 for eighth in range(1, 7))
        header_tokens = next(size for size in eighths if not self._is_longer(header, size))
        for start, end, rows in self._pieces(
            text, table.end("header"), table.end(), self._tokens - header_tokens
        ):
            yield table.start() if start == table.end("header") else start, end, header + rows

    def _pieces(self, text: str, start: int, end: int, tokens: int) -> Iterator[tuple[int, int, str]]:
        for offset, piece in _splitter(self._tokenizer, tokens).chunk_indices(text[start:end]):
            for inner, part in _BY_CHARACTERS.chunk_indices(piece):
                yield start + offset + inner, start + offset + inner + len(part), part

    def _is_longer(self, text: str, tokens: int) -> bool:
        return len(text) > 50 * tokens or len(_splitter(self._tokenizer, tokens).chunks(text)) > 1


@cache
def _splitter(tokenizer: Path, tokens: int) -> TextSplitter:
    return TextSplitter.from_callback(token_counter(tokenizer), tokens)  # its own counting is 6 times slower
