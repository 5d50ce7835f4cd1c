"""A run acts for its owner, with the rights that they have at each step."""

import time
from collections.abc import Awaitable, Callable

from citewell.errors import PermissionDenied
from citewell_common.auth.caller import Caller
from citewell_common.auth.tokens import REUSE_SECONDS
from citewell_common.identity import Identity
from citewell_workflow.engine.core.flow import Flow
from citewell_workflow.journal.change import Change

Owner = Callable[[], Awaitable[Caller]]


async def owner_or_end(change: Change, flow: Flow, identity: Identity) -> Owner | None:
    """If their account has been disabled or deleted, the whole run fails, whatever its `error` exits."""

    async def owner() -> Caller:
        is_fresh = time.monotonic() < found_at + REUSE_SECONDS
        return caller if is_fresh else await identity.caller_with_id(change.owner)

    try:
        caller, found_at = await identity.caller_with_id(change.owner), time.monotonic()
    except PermissionDenied as error:
        await flow.fail(change, change.steps[1], error)
        return None
    return owner
