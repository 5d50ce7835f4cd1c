"""What all Temporal activities share: their heartbeats, and what becomes of their errors."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from cachetools import LRUCache
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from citewell_common.database.connection import Database
from citewell_common.set_aside import OUTAGES, set_aside

HEARTBEAT_SECONDS = 2
INTERNAL_ERROR = "it met an internal error, which is in the service's log"
_TRIES_AFTER_A_FAULT = 3  # an error that is no outage will hardly pass by itself

# Temporal's own count of attempts includes those that outages cost.
_faults: LRUCache[tuple[str | None, str], int] = LRUCache(maxsize=10_000)

log = logging.getLogger(__name__)


class ActivityGuard(Interceptor):
    def intercept_activity(self, inner: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _GuardedActivity(inner)


class _GuardedActivity(ActivityInboundInterceptor):
    async def execute_activity(self, call: ExecuteActivityInput) -> Any:
        beating = asyncio.create_task(_send_heartbeats())
        try:
            return await super().execute_activity(call)
        except ApplicationError:
            raise
        except OUTAGES as error:
            log.warning("%s will be tried again: %s", activity.info().activity_type, error)
            raise ApplicationError(str(error), category=ApplicationErrorCategory.BENIGN) from None
        except Exception:
            # The error may quote users' data, so it goes to the log and not into Temporal's history.
            log.exception("%s failed unexpectedly", activity.info().activity_type)
            raise ApplicationError(INTERNAL_ERROR) from None
        finally:
            beating.cancel()


async def _send_heartbeats() -> None:
    """Keep the activity alive. Its cancellation arrives in reply to a heartbeat."""
    while activity.info().heartbeat_timeout:
        await asyncio.sleep(HEARTBEAT_SECONDS)
        activity.heartbeat()


def is_lasting_fault(error: Exception) -> bool:
    """Count the error, and say whether the present activity should not be tried again."""
    if isinstance(error, OUTAGES):
        return False
    info = activity.info()
    # A local activity gets a new id after a long pause.
    key = (info.workflow_run_id, info.activity_type if info.is_local else info.activity_id)
    _faults[key] = _faults.get(key, 0) + 1
    return _faults[key] >= _TRIES_AFTER_A_FAULT


@asynccontextmanager
async def setting_aside(database: Database, kind: str, key: object) -> AsyncIterator[None]:
    """Set the row aside and fail its workflow if the row keeps breaking the activity."""
    try:
        yield
    except Exception as error:
        if not is_lasting_fault(error):
            raise
        await set_aside(database, kind, key, error)
        raise ApplicationError("its row is set aside", non_retryable=True) from None
