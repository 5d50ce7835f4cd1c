"""The `[N]` markers in an answer. Brackets inside code are not markers."""

import re
from collections.abc import Iterator

_CODE_OR_MARKER = re.compile(
    r"""
      ^[ \t]*+(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+) [\s\S]*? (?:^[ \t]*+(?P=fence)[`~]*+[ \t\r]*$|\Z)
    | (?<!`)(?P<ticks>`{1,2}+)(?!`) [^\n]*? (?<!`)(?P=ticks)(?!`)
    | [ ]?\[(?P<numbers>\d{1,3}(?:[,;–-][ ]?\d{1,3})*+)\]
    """,
    re.VERBOSE | re.MULTILINE,
)


def find_markers(answer: str) -> Iterator[tuple[int, int]]:
    """Each cited number, and where in the answer its marker starts."""
    for match in _CODE_OR_MARKER.finditer(answer):
        for first, last in re.findall(r"(\d+)(?:[–-] ?(\d+))?", match["numbers"] or ""):
            for number in range(int(first), int(last or first) + 1):
                yield number, match.start()


def without_markers(text: str) -> str:
    return _CODE_OR_MARKER.sub(lambda match: "" if match["numbers"] else match[0], text)
