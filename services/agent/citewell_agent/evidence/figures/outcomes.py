"""What the check makes of one figure."""

from dataclasses import dataclass

from citewell_agent.evidence.figures.arithmetic import Result
from citewell_agent.evidence.figures.facts import Fact

# A message follows the figure as the answer has it, and never repeats a source's words.
NOT_FOUND = "is in no cited source."
OTHER_UNIT = "has another scale, unit or currency in the source."
MISATTRIBUTED = "is in a source, but for another item, period or company."
OPPOSITE = "has the opposite sign or direction in the source."
OTHER_LIMIT = "is the opposite limit in the source."
NOT_THE_EXTREME = "is in a source, but another row is higher or lower."
WRONG_WAY = "is not in the stated direction from the value that it is compared with."
NO_CHANGE_SHOWN = "is in a source, but no source shows that it rose or fell."
OPPOSITE_CHANGE = "is the opposite of what the table shows."
WRONG_WEEKDAY = "is not the weekday of that date."


@dataclass(frozen=True)
class Outcome:
    fact: Fact | None = None  # what bears it out. The asker's own figures need nothing.
    fault: str = ""
    contradiction: Fact | None = None
    calculation: Result | None = None
