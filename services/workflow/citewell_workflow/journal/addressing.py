from collections.abc import Iterable

from citewell_common.internal.v1.journal_pb2 import Notification


def addressed(notification: Notification, recipients: Iterable[str]) -> list[Notification]:
    """Each Channel gets one of its own, so that none is told twice because another fails."""
    names = list(dict.fromkeys(recipients))
    people, channels = [name for name in names if ":" in name], [[name] for name in names if ":" not in name]
    copies = [Notification(recipients=some) for some in (people, *channels) if some]
    for copy in copies:
        copy.MergeFrom(notification)
        copy.create_time.GetCurrentTime()
    return copies
