"""Blanks the parts of a text that state nothing, and leaves every other character in its place."""

import re

from citewell_common.markers import CODE_OR_MARKER

_STRUCK_OR_FOOTNOTE_MARK = re.compile(
    r"""
      (?<!~)~~(?![\s~]) (?:[^~\n]|~(?!~)|\n(?![\n|]))++ ~~  # within one paragraph or row
    | \[\^[^\s\[\]]{1,40}\]
    """,
    re.VERBOSE,
)


def blanked(text: str, pattern: re.Pattern[str]) -> str:
    """Replace each match with NUL characters, so that every place in the text stays where it was."""
    return pattern.sub(lambda match: re.sub(r"[^\n]", "\0", match[0]), text)


def without_struck_text_and_marks(text: str) -> str:
    """Blank what a document has struck out, as in `~~45~~`, and its footnotes' marks, such as `[^2]`."""
    return blanked(text, _STRUCK_OR_FOOTNOTE_MARK)


def without_code(text: str) -> str:
    return blanked(text, CODE_OR_MARKER)
