"""While people wait for a search or for an answer's check, ingestion leaves them half of the cores."""

import os
import threading
import time
from contextlib import AbstractContextManager, nullcontext

CORES = len(os.sched_getaffinity(0))
HALF_THE_CORES = max(CORES // 2, 1)
_SECONDS = 2


class _SearchPriority:
    def __init__(self) -> None:
        self._until = 0.0
        self._half = threading.Semaphore(HALF_THE_CORES)

    @property
    def is_claimed(self) -> bool:
        return time.monotonic() < self._until

    def claim(self) -> None:
        self._until = time.monotonic() + _SECONDS

    def spare_core(self) -> AbstractContextManager[object]:
        """For a thread of ingestion to hold while it computes."""
        return self._half if self.is_claimed else nullcontext()


SEARCH_PRIORITY = _SearchPriority()
