"""How the workflows that delete data run their activities."""

from datetime import timedelta
from typing import Any

from temporalio.common import RetryPolicy

from citewell_common.temporal import HEARTBEAT_TIMEOUT

# An attempt keeps what it has done, so the next one goes on from there.
ATTEMPT_TIMEOUT = timedelta(minutes=30)

CLEANUP_OPTIONS: dict[str, Any] = {
    "start_to_close_timeout": ATTEMPT_TIMEOUT,
    "heartbeat_timeout": HEARTBEAT_TIMEOUT,
    "retry_policy": RetryPolicy(maximum_interval=timedelta(seconds=30)),  # with no limit on attempts
}
