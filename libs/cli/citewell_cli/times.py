"""Dates as people type and read them, in this machine's time zone."""

import os
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from google.protobuf.timestamp_pb2 import Timestamp

from citewell.errors import InvalidArgument


def parse_local_time(text: str | None, option: str) -> datetime | None:
    if text is None:
        return None
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except (OverflowError, ValueError):
        raise InvalidArgument(f"{option} must be a date such as 2030-01-31, or 2030-01-31T09:00") from None


def format_local_time(time: Timestamp) -> str:
    return f"{time.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M}"


def local_zone_name() -> str | None:
    """Return a name such as `Europe/Berlin`, if the system's settings give one."""
    setting = os.environ.get("TZ", "").removeprefix(":") or "/etc/localtime"
    name = os.path.realpath(setting).rpartition("/zoneinfo/")[2] if setting.startswith("/") else setting
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
