"""Maps the users and groups of a source to subjects here."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from uuid import UUID

from citewell.errors import InvalidArgument
from citewell_common.identity import Identity
from citewell_retrieval.connectors.protocol import Grantee


class SubjectMap:
    """A connector's `subjects`. An entry that is ambiguous or refused maps nothing, and is an error."""

    def __init__(self, subjects: Mapping[str, str], qualify: Callable[[str, str], list[str]]) -> None:
        self._errors: list[str] = []
        self._subjects: dict[str, set[str]] = defaultdict(set)
        for name, subject in sorted(subjects.items()):
            try:
                keys = [key.casefold() for key in qualify(name.strip(), subject)]
            except InvalidArgument as error:
                self._errors.append(f"{name!r} {error}")
                continue
            for key in keys:
                self._subjects[key].add(subject)
            if any(len(self._subjects[key]) > 1 for key in keys):
                self._errors.append(f"{name!r} is ambiguous, since another entry names the same")

    def check(self) -> None:
        if self._errors:
            raise InvalidArgument(f"subjects: {'; '.join(self._errors)}")

    def subject_for(self, grantee: Grantee) -> str | None:
        for key in grantee.keys:
            if subjects := self._subjects.get(key.casefold()):
                return next(iter(subjects)) if len(subjects) == 1 else None
        return grantee.subject


class Readers:
    def __init__(self, identity: Identity, owner: UUID, subjects: SubjectMap) -> None:
        self.unmapped: set[str] = set()
        self._identity = identity
        self._owner = owner
        self._subjects = subjects
        self._ids: dict[str, UUID | None] = {}

    async def of(self, grantees: Collection[Grantee]) -> list[UUID]:
        """Return at least the owner, since a document with no readers is open to its collection's."""
        subjects = {grantee: self._subjects.subject_for(grantee) or "" for grantee in grantees}
        if new := {subject for subject in subjects.values() if subject and subject not in self._ids}:
            caller = await self._identity.caller_with_id(self._owner)
            found = (await self._identity.resolve(caller, new, skip_unknown=True)).ids_by_name
            self._ids |= {subject: UUID(found[subject]) if subject in found else None for subject in new}
        ids = {grantee: self._ids.get(subject) for grantee, subject in subjects.items()}
        self.unmapped.update(grantee.label for grantee in ids if not ids[grantee])
        return sorted(set(filter(None, ids.values()))) or [self._owner]
