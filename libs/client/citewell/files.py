"""Finding the files to add, and reading them as uploads."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from citewell.v1.documents_pb2 import UploadDocumentRequest

_PIECE_BYTES = 2**20
# What systems and editors leave in folders.
_CLUTTER = (".*", "~$*", "*~", "__macosx", "thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class LocalFile:
    location: Path
    path: str  # below what was added
    problem: str | None = None

    def pieces(self, collection: str, readers: Sequence[str]) -> Iterator[UploadDocumentRequest]:
        with self.location.open("rb") as file:
            content = file.read(_PIECE_BYTES)
            yield UploadDocumentRequest(
                collection=collection, path=self.path, readers=readers, content=content
            )
            while content := file.read(_PIECE_BYTES):
                yield UploadDocumentRequest(content=content)


def find_files(locations: Iterable[str | os.PathLike[str]]) -> list[LocalFile]:
    """Every file at or below the locations. One that can't be added says why."""
    found: list[LocalFile] = []
    first_with_path: dict[str, Path] = {}
    for location in map(Path, locations):
        for file in _walk(location) if location.is_dir() else [_file(location, location.name)]:
            first = file.location if file.problem else first_with_path.setdefault(file.path, file.location)
            if first is file.location:
                found.append(file)
            elif not first.samefile(file.location):
                problem = f"{file.location} would replace {first}; add a folder that holds both"
                found.append(replace(file, problem=problem))
    return found


def _walk(root: Path) -> list[LocalFile]:
    found: list[LocalFile] = []
    visited: set[Path] = set()

    def unreadable(error: OSError) -> None:
        found.append(LocalFile(Path(error.filename), _printable(error.filename), error.strerror))

    for folder, folders, names in os.walk(root, onerror=unreadable, followlinks=True):
        visited.add(Path(folder).resolve())  # links can form a loop
        folders[:] = [name for name in _wanted(folders) if Path(folder, name).resolve() not in visited]
        for name in _wanted(names):
            found.append(_file(Path(folder, name), Path(folder, name).relative_to(root).as_posix()))
    return found or [LocalFile(root, _printable(str(root)), "the folder has no files")]


def _wanted(names: list[str]) -> list[str]:
    return sorted(name for name in names if not any(fnmatch(name.lower(), clutter) for clutter in _CLUTTER))


def _file(location: Path, path: str) -> LocalFile:
    if not location.is_file():
        problem = "not a regular file" if location.exists() else "no such file or folder"
        return LocalFile(location, _printable(str(location)), problem)
    return LocalFile(location, unicodedata.normalize("NFC", _printable(path)))


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
