"""Reads a list that a model was asked to write one item a line."""

import re

_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_MAX_ITEM_CHARACTERS = 1000


def items_in(text: str, at_most: int) -> list[str]:
    """Models number their items and introduce them, whatever they are told."""
    lines = (_BULLET.sub("", line).strip(' \t\r"“”')[:_MAX_ITEM_CHARACTERS] for line in text.split("\n"))
    return list(dict.fromkeys(line for line in lines if line and not line.endswith(":")))[:at_most]
