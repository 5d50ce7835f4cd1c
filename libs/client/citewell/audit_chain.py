"""The hash chain of the audit log, which anyone who has an export can check."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from citewell.errors import FailedPrecondition
from citewell.v1.audit_pb2 import AuditEntry

ACTIONS_ON_FILES = ("document.", "passage.", "table.")
_MAY_BE_WITHHELD = (*ACTIONS_ON_FILES, "audit.export")


@dataclass(frozen=True)
class CheckedChain:
    last: AuditEntry
    withheld: list[int]  # by sequence number
    unchecked: list[int]  # withheld entries that have no digest, so that their hash proves nothing


def digest_of(entry: AuditEntry) -> str:
    """Hash the fields that can be withheld. The random id is the salt, so a guessed name can't be tested."""
    return _sha256(entry.id, entry.target, sorted(entry.details.items()))


def hash_of(entry: AuditEntry) -> str:
    place = entry.previous_hash, entry.sequence
    event = entry.create_time.ToMicroseconds(), entry.actor, entry.actor_id, entry.action
    if entry.digest:
        return _sha256(*place, *event, entry.digest)
    return _sha256(*place, entry.id, *event, entry.target, sorted(entry.details.items()))


def check_chain(entries: Iterable[AuditEntry]) -> CheckedChain:
    """Raise `FailedPrecondition` at the first break. The chain is whole only if no entry is unchecked."""
    last = AuditEntry()
    withheld = []
    unchecked = []
    for entry in entries:
        if entry.sequence != last.sequence + 1:
            raise FailedPrecondition(
                f"entry {last.sequence + 1} is missing; a filtered export can't be checked"
            )
        if _is_altered(entry) or entry.previous_hash != last.hash:
            raise FailedPrecondition(f"the chain is broken at entry {entry.sequence}")
        if entry.withheld:
            withheld.append(entry.sequence)
        if entry.withheld and not entry.digest:
            unchecked.append(entry.sequence)
        last = entry
    return CheckedChain(last, withheld, unchecked)


def _is_altered(entry: AuditEntry) -> bool:
    if entry.document and not entry.target.startswith("document:"):
        return True
    if not entry.withheld:
        return entry.hash != hash_of(entry) or entry.digest not in ("", digest_of(entry))
    if entry.id or entry.target or entry.details or not entry.action.startswith(_MAY_BE_WITHHELD):
        return True
    return bool(entry.digest) and entry.hash != hash_of(entry)


def _sha256(*fields: object) -> str:
    return hashlib.sha256(json.dumps(fields, separators=(",", ":")).encode()).hexdigest()
