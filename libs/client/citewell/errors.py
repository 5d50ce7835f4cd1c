"""The failures of the API, the same over REST and gRPC. Services raise them and the SDK raises them again."""

import math
from contextlib import suppress
from typing import Any, ClassVar, Self

from grpc import StatusCode


class CitewellError(Exception):
    """Its message is written for the person who made the call."""

    status: ClassVar[StatusCode] = StatusCode.UNKNOWN
    http_code: ClassVar[int] = 500
    retry_after_seconds: int | None = None
    is_transient: bool = False  # another system is away or overloaded, so waiting may help

    @classmethod
    def status_name(cls) -> str:
        return cls.status.name.lower()

    def until(self, seconds: Any) -> Self:
        """Says when trying again may help."""
        with suppress(OverflowError, TypeError, ValueError):
            self.retry_after_seconds = math.ceil(float(seconds))
        return self

    def to_json(self) -> dict[str, Any]:
        return {"error": {"code": self.http_code, "status": self.status_name(), "message": str(self)}}


class InvalidArgument(CitewellError):
    status, http_code = StatusCode.INVALID_ARGUMENT, 400


class FailedPrecondition(CitewellError):
    status, http_code = StatusCode.FAILED_PRECONDITION, 400


class Unauthenticated(CitewellError):
    status, http_code = StatusCode.UNAUTHENTICATED, 401


class PermissionDenied(CitewellError):
    status, http_code = StatusCode.PERMISSION_DENIED, 403


class NotFound(CitewellError):
    status, http_code = StatusCode.NOT_FOUND, 404


class AlreadyExists(CitewellError):
    status, http_code = StatusCode.ALREADY_EXISTS, 409


class Aborted(CitewellError):
    status, http_code = StatusCode.ABORTED, 409


class OutOfRange(CitewellError):
    """Something is larger than its limit."""

    status, http_code = StatusCode.OUT_OF_RANGE, 413


class ResourceExhausted(CitewellError):
    status, http_code = StatusCode.RESOURCE_EXHAUSTED, 429


class Cancelled(CitewellError):
    status, http_code = StatusCode.CANCELLED, 499


class Internal(CitewellError):
    status, http_code = StatusCode.INTERNAL, 500


class Unimplemented(CitewellError):
    status, http_code = StatusCode.UNIMPLEMENTED, 501


class Unavailable(CitewellError):
    status, http_code = StatusCode.UNAVAILABLE, 503


class DeadlineExceeded(CitewellError):
    status, http_code = StatusCode.DEADLINE_EXCEEDED, 504


_BY_STATUS = {error.status_name(): error for error in CitewellError.__subclasses__()}


def error_for(status: str, message: str) -> CitewellError:
    """The error for a status such as `not_found`."""
    return _BY_STATUS.get(status.lower(), CitewellError)(message)
