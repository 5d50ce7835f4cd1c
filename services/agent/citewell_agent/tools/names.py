"""Names for functions that every provider takes, and that tell them apart."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Sequence

_MAX_CHARACTERS = 64


def function_names(operations: Sequence[tuple[str, str]], reserved: Collection[str]) -> list[str]:
    """For pairs of a tool's name and its operation's. Each keeps its own name unless another has it too."""
    uses = Counter(_plain(operation) for _, operation in operations) + Counter(reserved)
    taken = {*reserved, *(name for name, count in uses.items() if count == 1)}
    names = []
    for tool, operation in operations:
        name = _plain(operation)
        clashes = False
        if uses[name] > 1:
            name = name if tool == operation else _plain(f"{tool}_{operation}")
            clashes = name in taken
        if clashes or len(name) > _MAX_CHARACTERS:
            mark = hashlib.sha256(f"{tool}/{operation}".encode(errors="replace")).hexdigest()[:8]
            name = f"{name[: _MAX_CHARACTERS - len(mark) - 1]}_{mark}"
        taken.add(name)
        names.append(name)
    return names


def _plain(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return name if re.match(r"[A-Za-z_]", name) else f"_{name}"
