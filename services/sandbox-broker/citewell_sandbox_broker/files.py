"""A run's files in the blob store, each under its SHA-256."""

import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile

from citewell.errors import FailedPrecondition, OutOfRange
from citewell_common.blobs import Blobs
from citewell_common.internal.v1.sandbox_pb2 import Snapshot, StoredFile
from citewell_sandbox_broker.guest.wire import PIECE_BYTES


@dataclass(frozen=True)
class Store:
    blobs: Blobs
    prefix: str

    async def put(self, pieces: AsyncIterator[bytes], room: int) -> StoredFile:
        digest = hashlib.sha256()
        with SpooledTemporaryFile(4 * PIECE_BYTES) as file:
            async for piece in pieces:
                digest.update(piece)
                file.write(piece)
                if file.tell() > room:
                    raise OutOfRange("the files are larger than a sandbox's disk")
            stored = StoredFile(sha256=digest.hexdigest(), size_bytes=file.tell())
            file.seek(0)
            await self.blobs.put(self.prefix + stored.sha256, file)
        return stored

    async def pieces(self, sha256: str) -> AsyncIterator[bytes]:
        try:
            async for piece in self.blobs.stream(self.prefix + sha256):
                yield piece
        except FileNotFoundError:
            raise FailedPrecondition(
                "one of the run's files was deleted, or is missing from the blob store"
            ) from None

    async def snapshot(self, sha256: str) -> Snapshot:
        return Snapshot.FromString(
            b"".join([piece async for piece in self.pieces(sha256)]) if sha256 else b""
        )

    async def put_snapshot(self, snapshot: Snapshot) -> str:
        content = snapshot.SerializeToString(deterministic=True)
        sha256 = hashlib.sha256(content).hexdigest()
        await self.blobs.put(self.prefix + sha256, content)
        return sha256
