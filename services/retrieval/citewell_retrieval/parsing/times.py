"""Times as mail and HTTP write them."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def time_in_header(value: str) -> datetime | None:
    """Read a mail's `Date` or HTTP's `Last-Modified`."""
    try:
        time = parsedate_to_datetime(value)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
