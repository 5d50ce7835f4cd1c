"""What the activities that delete data have in common."""

import logging
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from citewell.errors import DeadlineExceeded, Unavailable
from citewell_common.temporal import heartbeating

P = ParamSpec("P")
T = TypeVar("T")

OUTAGES = (Unavailable, DeadlineExceeded)  # they pass, and are no fault of the row in hand

log = logging.getLogger(__name__)


def cleanup_activity(work: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Define an activity that sends heartbeats, and whose failures quote no data in Temporal's history."""

    @wraps(work)
    async def attempt(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            with heartbeating():
                return await work(*arguments, **options)
        except ApplicationError:
            raise
        except Exception as error:
            is_outage = isinstance(error, OUTAGES)
            log.warning("%s will be retried: %s", work.__name__, error, exc_info=not is_outage)
            raise ApplicationError(f"{type(error).__name__}; the service's log has the details") from None

    return activity.defn(attempt)
