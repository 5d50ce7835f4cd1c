"""Counts tokens as the built-in embedder does, which is near enough for other models."""

from collections.abc import Callable
from pathlib import Path

from tokenizers import Tokenizer


def token_counter(tokenizer: Path) -> Callable[[str], int]:
    compiled = Tokenizer.from_file(str(tokenizer)).compile()
    return lambda text: len(
        compiled.encode(text, add_special_tokens=False, padding=None, truncation=None).ids
    )
