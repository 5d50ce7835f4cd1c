"""Sizes in tokens. No tokenizer fits every model, so these are estimates that err on the high side."""

from collections.abc import Sequence

_BYTES_A_TOKEN = 3
CUT_MARK = "\n[The rest was cut.]"


def tokens_in(text: str) -> int:
    return tokens_in_bytes(len(text.encode(errors="replace")))


def tokens_in_bytes(size: int) -> int:
    return -(-size // _BYTES_A_TOKEN)


def cut_to(text: str, tokens: int) -> str:
    if tokens_in(text) <= tokens:
        return text
    return _first_bytes(text, tokens * _BYTES_A_TOKEN - len(CUT_MARK)) + CUT_MARK


def start_of(text: str, tokens: int) -> str:
    return _first_bytes(text, tokens * _BYTES_A_TOKEN)


def _first_bytes(text: str, size: int) -> str:
    return text.encode(errors="replace")[: max(0, size)].decode(errors="ignore")


def shares(sizes: Sequence[int], room: int) -> list[int]:
    """The small get all that they need, and the large get equal parts of the rest."""
    given = [0] * len(sizes)
    for served, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        given[index] = min(sizes[index], max(room, 0) // (len(sizes) - served))
        room -= given[index]
    return given


def fitted(texts: Sequence[str], room: int) -> list[str]:
    return list(map(cut_to, texts, shares(list(map(tokens_in, texts)), room)))
