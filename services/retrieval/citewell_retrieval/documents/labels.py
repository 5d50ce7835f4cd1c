"""A document's metadata and modified time. Its uploader gives them, or its file states them."""

from datetime import UTC, datetime, timedelta

from citewell_common.database.connection import Row

# Archives and build tools that keep no times write 1970 or the start of 1980.
_EARLIEST = datetime(1980, 1, 3, tzinfo=UTC)
_CLOCK_SKEW = timedelta(days=1)  # a zip archive's times have no zone


def plausible(time: datetime | None) -> datetime | None:
    """Return the time, unless it is a placeholder, or in the future and so the latest change for good."""
    return time if time and _EARLIEST <= time <= datetime.now(UTC) + _CLOCK_SKEW else None


def given_metadata(document: Row) -> dict[str, str]:
    """Return what the uploader said of the version that is searched."""
    stated = document.stated_metadata
    return {key: value for key, value in document.metadata.items() if stated.get(key) != value}


def latest_given_metadata(document: Row) -> dict[str, str]:
    """Return what the uploader said of the latest upload, which may not be the one that is searched."""
    return given_metadata(document) if document.waiting_metadata is None else dict(document.waiting_metadata)


def latest_time(document: Row) -> datetime:
    """Return the modified time of the latest upload."""
    time: datetime = document.waiting_modified_time or document.modified_time
    return time
