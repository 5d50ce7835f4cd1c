"""The time zone of the person who asks."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from citewell.errors import InvalidArgument


def zone_named(name: str) -> ZoneInfo:
    """Return the IANA time zone, or UTC for an empty name."""
    try:
        return ZoneInfo(name or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidArgument(f"time_zone must be a name such as Europe/Berlin, not {name!r}") from None


def parse_time(text: str, zone_name: str, field: str) -> datetime | None:
    """Read a date or a time, which is in the zone unless it has its own. Blank text gives None."""
    if not text.strip():
        return None
    try:
        time = datetime.fromisoformat(text.strip())
        return (time if time.tzinfo else time.replace(tzinfo=zone_named(zone_name))).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InvalidArgument(f"{field} must be a date such as 2030-01-31, not {text[:50]!r}") from None
