"""Writes raised, lowered and struck text, and ticks, by the conventions of `blocks.py`.

A reader marks each run as it meets it, and calls `written` on the whole paragraph. The marks are Unicode
noncharacters, which are reserved for such use inside a program.
"""

import re

RAISED = "\ufdd0"
LOWERED = "\ufdd1"
SHIFT_END = "\ufdd2"
_STRUCK = "\ufdd3"
_STRUCK_END = "\ufdd4"
NUDGED = "\ufdd5"

MIN_NUDGE = 4  # half points; converters from PDF move runs by less, to match the page

TICKED = "☒"
UNTICKED = "☐"

_SHIFTED_RUNS = re.compile(
    f"({RAISED}|{LOWERED})([^{SHIFT_END}]*(?:{SHIFT_END}\\1[^{SHIFT_END}]*)*){SHIFT_END}"
)
_NUDGED_RUN = re.compile(f"{NUDGED}([^{SHIFT_END}]*){SHIFT_END}")
_NOTE_NUMBERS = re.compile(r"\d\d?(,\d\d?)*\s*")
_STRUCK_RUN = re.compile(f"{_STRUCK}(\\s*)([^{_STRUCK_END}]*){_STRUCK_END}")
_STRUCK_GAP = re.compile(f"{_STRUCK_END}(\\s*){_STRUCK}")
_MARKS = re.compile(f"[{RAISED}-{NUDGED}]")
_TICK_BOX = re.compile("([☐☑☒])\ufe0f?[ \t]*")
# What reads the same on the line: the endings of ordinals, signs, and marks that have their own brackets.
_NEEDS_NO_SIGN = re.compile(r"st|nd|rd|th|er|re|ère|ème|e|TM|SM|[^\w+−-]*|\[.*\]")
_ONE_TERM = re.compile(r"[+−-]?\w+|[+−-]|\d+[+−-]|\(.*\)")


def raised(text: str) -> str:
    return f"{RAISED}{text}{SHIFT_END}"


def lowered(text: str) -> str:
    return f"{LOWERED}{text}{SHIFT_END}"


def nudged(text: str) -> str:
    """Mark text that was moved up by hand. That makes a footnote's mark, but more often aligns a line."""
    return f"{NUDGED}{text}{SHIFT_END}"


def struck(text: str) -> str:
    return f"{_STRUCK}{text}{_STRUCK_END}"


def formula(latex: str) -> str:
    """Dollar signs around it would turn a formula that starts with a number into an amount."""
    return rf"\({latex}\)"


def is_plain_index(before: str, index: str) -> bool:
    """Tell whether lowered text needs no sign, as in `CO2`, which is what people search for."""
    return before[-1:].isalpha() and index.isdecimal()


def written(marked: str) -> str:
    """Replace the marks in a paragraph's text."""
    text = _STRUCK_RUN.sub(_written_struck, _STRUCK_GAP.sub(r"\1", marked))
    text = _SHIFTED_RUNS.sub(_written_shifted, _NUDGED_RUN.sub(_raised_if_joining, text))
    text = _TICK_BOX.sub(lambda box: "[ ] " if box[1] == UNTICKED else "[x] ", text)
    return _MARKS.sub("", text).strip()


def _written_struck(run: re.Match[str]) -> str:
    words = run[2].rstrip()
    return f"{run[1]}~~{words}~~{run[2][len(words) :]}" if words else run[1]


def _raised_if_joining(run: re.Match[str]) -> str:
    follows_digit = run.string[run.start() - 1 : run.start()].isdigit()
    return raised(run[1]) if follows_digit and _NOTE_NUMBERS.fullmatch(run[1]) else run[1]


def _written_shifted(run: re.Match[str]) -> str:
    text = _MARKS.sub("", run[2])
    term = text.strip()
    if _NEEDS_NO_SIGN.fullmatch(term) and (run[1] == RAISED or not term.isalpha()):
        return text
    space = text[len(text.rstrip()) :]
    digit_follows = not space and run.string[run.end() : run.end() + 1].isdigit()
    if (
        run[1] == LOWERED
        and not digit_follows
        and is_plain_index(run.string[run.start() - 1 : run.start()], term)
    ):
        return text
    if digit_follows or not _ONE_TERM.fullmatch(term):
        term = f"({term})"
    return f"{'^' if run[1] == RAISED else '_'}{term}{space}"
