"""Work that the server has accepted is followed through a restart."""

import time

from citewell.errors import Unavailable

_PATIENCE_SECONDS = 120


class Outage:
    """Swallows `Unavailable` and pauses, until the server has been away for too long."""

    def __init__(self) -> None:
        self._since: float | None = None

    def end(self) -> None:
        self._since = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if not isinstance(error, Unavailable):
            self.end()
            return False
        self._since = self._since or time.monotonic()
        time.sleep(0.5)
        return time.monotonic() - self._since < _PATIENCE_SECONDS
