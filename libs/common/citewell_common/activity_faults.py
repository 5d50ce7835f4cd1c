"""What becomes of an error in an activity that is no outage."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from citewell_common.database.connection import Database
from citewell_common.set_aside import OUTAGES, set_aside

TRIES_AFTER_A_FAULT = 3  # it will hardly pass by itself


@asynccontextmanager
async def setting_aside(database: Database, kind: str, key: object) -> AsyncIterator[None]:
    """Guard an activity that is retried without end. If its row keeps breaking it, its workflow fails."""
    try:
        yield
    except OUTAGES as error:
        raise ApplicationError(str(error), category=ApplicationErrorCategory.BENIGN) from None
    except Exception as error:  # noqa: BLE001 - its text may quote the row, so it stays out of the history
        is_last_try = activity.info().attempt >= TRIES_AFTER_A_FAULT
        if is_last_try:
            await set_aside(database, kind, key, error)
        raise ApplicationError(type(error).__name__, non_retryable=is_last_try) from None
