"""Reads the JSON that a model was asked for."""

import re
from typing import Any

from citewell.values import packed, parsed, unpacked

_FENCED = re.compile(r"```(?:json)?[ \t]*\n(.*)\n[ \t]*```", re.DOTALL | re.IGNORECASE)


def json_in(reply: str) -> tuple[str, Any]:
    """Its text and its value. Models put it in a code block, whatever they are told."""
    fenced = None if reply.lstrip().startswith(("{", "[", '"')) else _FENCED.search(reply)
    text = (fenced[1] if fenced else reply).strip()
    return text, unpacked(packed(parsed(text, "it"), "it"))
