"""The time zone of the person who asks."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from citewell.errors import InvalidArgument


def zone_named(name: str) -> ZoneInfo:
    """Return the IANA time zone, or UTC for an empty name."""
    try:
        return ZoneInfo(name or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidArgument(f"time_zone must be a name such as Europe/Berlin, not {name!r}") from None
