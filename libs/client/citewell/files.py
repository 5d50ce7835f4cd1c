"""Finding the files to add, in folders and zip archives, and reading them."""

import os
import struct
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from fnmatch import fnmatch
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

MAX_FILE_BYTES = 200 * 2**20
TOO_LARGE = f"the file is larger than the limit of {MAX_FILE_BYTES // 2**20} MB"

_MAX_ARCHIVE_BYTES = 10 * 2**30
_MAX_ARCHIVE_FILES = 100_000
_PIECE_BYTES = 2**20
_EXTENDED_TIMESTAMP = 0x5455  # the id of Info-ZIP's extra field
# What systems and editors leave in folders.
_CLUTTER = (".*", "~$*", "*~", "__macosx", "__pycache__", "thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class LocalFile:
    location: Path
    path: str  # below what was added
    problem: str | None = None
    open: Callable[[], IO[bytes]] = BytesIO
    size: int = 0
    modified_time: datetime | None = None

    def pieces(self) -> Iterator[bytes]:
        with self.open() as file:
            yield from iter(partial(file.read, _PIECE_BYTES), b"")


def find_files(locations: Iterable[str | os.PathLike[str]]) -> list[LocalFile]:
    """Every file at, below or inside the locations. One that can't be added says why."""
    found: list[LocalFile] = []
    first_with_path: dict[str, Path] = {}
    for location in map(Path, locations):
        for file in _walk(location) if location.is_dir() else _files(location, location.name, inside=""):
            first = file.location if file.problem else first_with_path.setdefault(file.path, file.location)
            if first is file.location:
                found.append(file)
            elif first.resolve() != file.location.resolve():
                problem = f"{file.location} would replace {first}; add a folder that holds both"
                found.append(replace(file, problem=problem))
    return found


def _walk(root: Path) -> list[LocalFile]:
    found: list[LocalFile] = []
    visited: set[Path] = set()

    def unreadable(error: OSError) -> None:
        found.append(_refused(Path(error.filename), error.strerror))

    for folder, folders, names in os.walk(root, onerror=unreadable, followlinks=True):
        visited.add(Path(folder).resolve())  # links can form a loop
        folders[:] = [name for name in _wanted(folders) if Path(folder, name).resolve() not in visited]
        for name in _wanted(names):
            path = Path(folder, name).relative_to(root).as_posix()
            found += _files(Path(folder, name), path, inside=f"{path}/")
    return found or [_refused(root, "the folder has no files")]


def _wanted(names: list[str]) -> list[str]:
    return sorted(name for name in names if not any(fnmatch(name.lower(), clutter) for clutter in _CLUTTER))


def _files(location: Path, path: str, *, inside: str) -> list[LocalFile]:
    """The file, or for an archive its files, whose paths start with `inside`."""
    if not location.is_file():
        return [_refused(location, "not a regular file" if location.exists() else "no such file or folder")]
    if location.suffix.lower() == ".zip":
        return _unzipped(location, inside)
    stat = location.stat()
    problem = TOO_LARGE if stat.st_size > MAX_FILE_BYTES else None
    time = _from_unix_time(stat.st_mtime)
    return [LocalFile(location, _printable(path), problem, lambda: location.open("rb"), stat.st_size, time)]


def _from_unix_time(seconds: float) -> datetime | None:
    try:
        return datetime.fromtimestamp(seconds, UTC)
    except (OSError, OverflowError, ValueError):
        return None


def _unzipped(location: Path, inside: str) -> list[LocalFile]:
    try:
        archive = ZipFile(location)  # it closes when its files are let go
    except (BadZipFile, OSError) as error:
        return [_refused(location, f"it can't be opened as a zip archive: {error}")]
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    if len(entries) > _MAX_ARCHIVE_FILES or sum(entry.file_size for entry in entries) > _MAX_ARCHIVE_BYTES:
        limit = f"{_MAX_ARCHIVE_FILES:,} files or {_MAX_ARCHIVE_BYTES // 2**30} GB"
        return [_refused(location, f"it expands to more than the limit of {limit}")]
    files = []
    for entry in entries:
        parts = [part for part in _entry_name(entry).replace("\\", "/").split("/") if part.strip(".")]
        if len(_wanted(parts)) == len(parts):
            path = "/".join(parts)
            files.append(
                LocalFile(
                    location / path,
                    _printable(inside + path),
                    _problem(entry),
                    partial(archive.open, entry),
                    entry.file_size,
                    _entry_time(entry),
                )
            )
    return files or [_refused(location, "the archive has no files")]


def _entry_name(entry: ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so, and they are then read as cp437."""
    try:
        return entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def _entry_time(entry: ZipInfo) -> datetime | None:
    """Prefer the time in UTC that Unix's archivers add. The usual one has no zone, and is taken as local."""
    extra = entry.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _EXTENDED_TIMESTAMP and len(field) >= 5 and field[0] & 1:
            return _from_unix_time(int.from_bytes(field[1:5], "little"))
    try:
        return datetime(*entry.date_time).astimezone(UTC)
    except ValueError:
        return None


def _problem(entry: ZipInfo) -> str | None:
    if entry.flag_bits & 1:
        return "it needs a password; unpack the archive first"
    if entry.filename.lower().endswith(".zip"):
        return "it is an archive inside an archive; unpack it first"
    return TOO_LARGE if entry.file_size > MAX_FILE_BYTES else None


def _refused(location: Path, problem: str | None) -> LocalFile:
    return LocalFile(location, _printable(str(location)), problem)


def _printable(name: str) -> str:
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
