"""Shows a file's name in the audit log only to those who may see that file now."""

from collections.abc import Sequence
from datetime import UTC
from uuid import UUID

from sqlalchemy import ColumnElement, Select, or_, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from citewell.audit_chain import ACTIONS_ON_FILES
from citewell.v1.audit_pb2 import AuditEntry
from citewell_common.auth.caller import Caller
from citewell_common.database.connection import Database
from citewell_common.internal.v1.identity_pb2 import FileAudience
from citewell_identity.audit.chain import is_path, search_key
from citewell_identity.tables import audit_log, file_names

_INSERT = insert(file_names)
# Replicas may deliver a record twice, so an older one must not undo a newer one.
_UPSERT = _INSERT.on_conflict_do_update(
    constraint=file_names.primary_key,
    set_={"audience": _INSERT.excluded.audience, "update_time": _INSERT.excluded.update_time},
    where=file_names.c.update_time < _INSERT.excluded.update_time,
)


async def store_audiences(
    transaction: AsyncConnection, workspace: UUID, files: Sequence[FileAudience]
) -> None:
    """Keep each file's audience under both of the targets by which entries refer to it."""
    latest = {
        target: file
        for file in sorted(files, key=lambda file: file.time.ToMicroseconds())
        for target in (file.name, file.id_target)
        if target
    }
    rows = [
        {
            "workspace_id": workspace,
            "target": target,
            "target_key": search_key(target),
            "name": file.name,
            "name_key": search_key(file.name),
            "audience": list(map(UUID, file.audience)),
            "update_time": file.time.ToDatetime(UTC),
        }
        for target, file in sorted(latest.items())  # one lock order
    ]
    await transaction.execute(_UPSERT, rows)


def has_target(caller: Caller, target: str) -> ColumnElement[bool]:
    """Match entries by target. A hidden name matches nothing, so that a filter can't confirm a guess."""
    key = search_key(target)
    if not is_path(target):
        return audit_log.c.target_key == key
    is_about_a_file = or_(*(audit_log.c.action.startswith(prefix) for prefix in ACTIONS_ON_FILES))
    its_targets = _visible_to(caller).with_only_columns(file_names.c.target_key)
    return or_(
        ~is_about_a_file & (audit_log.c.target_key == key),
        audit_log.c.target_key.in_(its_targets.where(file_names.c.name_key == key)),
    )


async def as_seen_by(database: Database, caller: Caller, entries: Sequence[AuditEntry]) -> list[AuditEntry]:
    """Withhold the entries that name a file hidden from the caller, and name the files that they may see."""
    files = [_file_in(entry) for entry in entries]
    rows = await database.all(_visible_to(caller).where(file_names.c.target.in_(set(files))))
    names = {row.target: row.name for row in rows}
    shown = []
    for entry, file in zip(entries, files, strict=True):
        if file in names and not is_path(file):
            entry.document = names[file]
        is_hidden = is_path(file) and file not in names
        shown.append(_withheld(entry) if is_hidden else entry)
    return shown


def _visible_to(caller: Caller) -> Select[str, str]:
    return select(file_names.c.target, file_names.c.name).where(
        file_names.c.workspace_id == caller.workspace, file_names.c.audience.overlap(caller.subjects)
    )


def _file_in(entry: AuditEntry) -> str:
    if entry.action.startswith(ACTIONS_ON_FILES):
        return entry.target
    return entry.details.get("by_target", "")  # the filter of an export, as 0.1.0 recorded it


def _withheld(entry: AuditEntry) -> AuditEntry:
    """Leave out the random id too. With it, guessed names could be tried against the digest or the hash."""
    return AuditEntry(
        withheld=True,
        create_time=entry.create_time,
        actor=entry.actor,
        actor_id=entry.actor_id,
        action=entry.action,
        sequence=entry.sequence,
        previous_hash=entry.previous_hash,
        hash=entry.hash,
        digest=entry.digest,
    )
