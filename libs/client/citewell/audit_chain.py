"""The hash chain of the audit log, which anyone who has an export can check."""

import hashlib
import json
from collections.abc import Iterable

from citewell.errors import FailedPrecondition
from citewell.v1.audit_pb2 import AuditEntry

ACTIONS_ON_FILES = ("document.", "passage.", "table.")
_MAY_BE_WITHHELD = (*ACTIONS_ON_FILES, "audit.export")


def hash_of(entry: AuditEntry) -> str:
    fields = [
        *(entry.previous_hash, entry.sequence, entry.id, entry.create_time.ToMicroseconds()),
        *(entry.actor, entry.actor_id, entry.action, entry.target, sorted(entry.details.items())),
    ]
    return hashlib.sha256(json.dumps(fields, separators=(",", ":")).encode()).hexdigest()


def checked_end_of(entries: Iterable[AuditEntry]) -> AuditEntry:
    """Return the last entry of a whole chain. Raises `FailedPrecondition` at the first break.

    A withheld entry can't be hashed again, so only its links to its neighbours are checked.
    """
    last = AuditEntry()
    for entry in entries:
        if entry.sequence != last.sequence + 1:
            raise FailedPrecondition(
                f"entry {last.sequence + 1} is missing; a filtered export can't be checked"
            )
        if not _is_intact(entry) or entry.previous_hash != last.hash:
            raise FailedPrecondition(f"the chain is broken at entry {entry.sequence}")
        last = entry
    return last


def _is_intact(entry: AuditEntry) -> bool:
    if entry.withheld:
        return entry.action.startswith(_MAY_BE_WITHHELD) and not (entry.id or entry.target or entry.details)
    return entry.hash == hash_of(entry)
