"""How a step reports that one of its helpers is away, so that the workflow service can wait for it."""

from citewell_common.internal.v1.calls_pb2 import TransientFailure
from citewell_common.internal.v1.steps_pb2 import Helper, StepFailure


class HelperOutage(Exception):
    def __init__(self, helper: Helper.ValueType, failure: TransientFailure, fallback: str = "") -> None:
        super().__init__(failure.cause)
        self.failure = StepFailure(
            error=failure.cause,
            retryable=True,
            is_outage=True,
            retry_after_seconds=failure.retry_after_seconds,
            helper=helper,
            fallback=fallback,
        )
