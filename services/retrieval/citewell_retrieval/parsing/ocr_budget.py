"""How much OCR one reading of a file may do. It also holds for the pictures and files inside that file."""

import math
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field

from citewell_retrieval.parsing.content import ReadingPaused

_OCR_PER_CATCHING_UP = 4


class OcrRemains(ReadingPaused):
    """The budget is spent. A later reading that is given these results gets further."""

    def __init__(self, results: dict[str, bytes]) -> None:
        super().__init__(results)
        self.results = results


@dataclass
class OcrBudget:
    seconds: float = math.inf  # with 0, no OCR is done
    saved: Mapping[str, bytes] = field(default_factory=dict)  # Tesseract's output, by its input's hash
    _new: dict[str, bytes] = field(default_factory=dict)
    _start: float = 0
    _deadline: float = math.inf

    def start(self) -> None:
        """Apply the budget to what this context reads from now on."""
        self._start = time.monotonic()
        _BUDGET.set(self)

    def spend(self, key: str, recognize: Callable[[], bytes]) -> bytes:
        if key in self.saved:
            return self.saved[key]
        now = time.monotonic()
        if not self.seconds or now > self._deadline:
            raise OcrRemains(self._new)
        self._new[key] = recognize()
        # Each reading starts from the top, so one that has come far gets longer.
        seconds = max(self.seconds, _OCR_PER_CATCHING_UP * (now - self._start))
        self._deadline = min(self._deadline, now + seconds)
        return self._new[key]


_BUDGET: ContextVar[OcrBudget] = ContextVar("ocr_budget")


def present_budget() -> OcrBudget:
    return _BUDGET.get(None) or OcrBudget()
