"""A job that a service repeats. No error in it ends the service."""

import logging
import time
from collections.abc import Awaitable, Callable

from opentelemetry import metrics

from citewell.errors import DeadlineExceeded, Unavailable

_LONGEST_BACKOFF_SECONDS = 10  # so that the job resumes soon after an outage

log = logging.getLogger(__name__)


class PeriodicJob:
    def __init__(self, name: str, seconds: float, work: Callable[[], Awaitable[object]]) -> None:
        self._name = name
        self._seconds = seconds
        self._work = work
        self._backoff_seconds = 0.0
        self._due_time = time.monotonic()
        self._failures = metrics.get_meter(__name__).create_counter("citewell.job.failures", "{failure}")
        self._failures.add(0, {"name": name})  # a series that begins at 1 shows no increase

    @property
    def seconds_until_due(self) -> float:
        return max(self._due_time - time.monotonic(), 0)

    async def run(self) -> None:
        """Do the job once, and work out when it is next due. A failure is logged and counted."""
        try:
            await self._work()
        except Exception as error:
            is_outage = isinstance(error, Unavailable | DeadlineExceeded)
            log.warning("the job %r will be tried again: %s", self._name, error, exc_info=not is_outage)
            self._failures.add(1, {"name": self._name})
            self._backoff_seconds = min(
                2 * (self._backoff_seconds or self._seconds), _LONGEST_BACKOFF_SECONDS
            )
        else:
            self._backoff_seconds = 0
        self._due_time = time.monotonic() + (self._backoff_seconds or self._seconds)
