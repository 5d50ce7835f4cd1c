"""What a turn keeps for the next when it can't finish a document: pages, OCR, vectors and models' texts."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from io import BytesIO
from uuid import uuid4
from zipfile import ZipFile

from citewell_common.blobs import Blobs
from citewell_common.database.connection import Row
from citewell_retrieval.documents.blobs import checkpoints_folder
from citewell_retrieval.ingestion.reader_version import READER_VERSION

_PAGE_PREFIX = f"{version('citewell')}/{READER_VERSION}/page-"  # another release may lay pages out otherwise
_OCR_PREFIX = "ocr/"


def key_of(*inputs: object) -> str:
    """Name a model's result after all that it depends on."""
    return hashlib.sha256(json.dumps(inputs, default=str).encode()).hexdigest()


class Checkpoint:
    """Each turn adds one blob to a folder of the revision. Whatever is missing from it is made again."""

    def __init__(self, blobs: Blobs, document: Row) -> None:
        self._blobs = blobs
        self._folder = checkpoints_folder(document.workspace_id, document.revision)
        self._saved: dict[str, bytes] = {}
        self._unsaved: dict[str, bytes] = {}

    @property
    def pages(self) -> dict[int, bytes]:
        return {int(number): page for number, page in self._saved_under(_PAGE_PREFIX).items()}

    def add_pages(self, pages: Mapping[int, bytes]) -> None:
        self._unsaved |= {f"{_PAGE_PREFIX}{number}": page for number, page in pages.items()}

    @property
    def ocr_results(self) -> dict[str, bytes]:
        return self._saved_under(_OCR_PREFIX)

    def add_ocr_results(self, results: Mapping[str, bytes]) -> None:
        self._unsaved |= {_OCR_PREFIX + key: result for key, result in results.items()}

    def get(self, key: str) -> bytes:
        return self._unsaved.get(key) or self._saved.get(key, b"")

    def add(self, key: str, value: bytes) -> None:
        self._unsaved[key] = value

    async def cached(self, key: str, write: Callable[[], Awaitable[list[str]]]) -> list[str]:
        if not self.get(key):
            self.add(key, json.dumps(await write()).encode())
        texts: list[str] = json.loads(self.get(key))
        return texts

    async def load(self) -> None:
        for key in await self._blobs.keys(self._folder):
            with suppress(FileNotFoundError):
                self._saved |= await asyncio.to_thread(_unzip, await self._blobs.get(key))

    async def save(self) -> bool:
        """Return whether this turn has added anything."""
        if self._unsaved:
            await self._blobs.put(f"{self._folder}{uuid4()}", await asyncio.to_thread(_zip, self._unsaved))
        return bool(self._unsaved)

    async def clear(self) -> None:
        await self._blobs.delete_all(self._folder)

    def _saved_under(self, prefix: str) -> dict[str, bytes]:
        return {key.removeprefix(prefix): each for key, each in self._saved.items() if key.startswith(prefix)}


def _zip(entries: Mapping[str, bytes]) -> bytes:
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        for key, value in entries.items():
            archive.writestr(key, value)
    return file.getvalue()


def _unzip(content: bytes) -> dict[str, bytes]:
    with ZipFile(BytesIO(content)) as archive:
        return {key: archive.read(key) for key in archive.namelist()}
