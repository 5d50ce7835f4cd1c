from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty

from citewell.errors import FailedPrecondition, NotFound, Unavailable
from citewell.v1.files_pb2 import FilePiece
from citewell_common.auth.caller import Caller
from citewell_common.blobs import Blobs
from citewell_common.internal.v1.sandbox_pb2 import (
    CheckBackendRequest,
    CloseSessionRequest,
    DeleteFileRequest,
    DeleteStoreRequest,
    ExecuteRequest,
    ExecuteUpdate,
    OpenSessionRequest,
    ReadFileRequest,
    Session,
    Snapshot,
    StoredFile,
    StoreFileRequest,
)
from citewell_sandbox_broker.execution import Job
from citewell_sandbox_broker.files import Store
from citewell_sandbox_broker.pool import Pool
from citewell_sandbox_broker.settings import BrokerSettings

_NO_BACKEND = (
    "code can't be run, since there is no sandbox. To enable one, set CITEWELL_SANDBOX_BACKEND to bubblewrap "
    "or kubernetes; see 'Enabling a sandbox' in docs/sandbox.md"
)


@dataclass(frozen=True)
class SandboxService:
    settings: BrokerSettings
    blobs: Blobs
    pool_if_any: Pool | None

    @property
    def pool(self) -> Pool:
        if not self.pool_if_any:
            raise FailedPrecondition(_NO_BACKEND)
        return self.pool_if_any

    async def open_session(self, caller: Caller, request: OpenSessionRequest) -> Session:
        store = self._store(caller, request.store)
        snapshot = await store.snapshot(request.snapshot)
        for _ in range(self.settings.sandbox_spares + 1):
            with suppress(ConnectionError):  # a spare that has died
                return await self._restored(await self.pool.take(), store, snapshot)
        raise Unavailable("a sandbox ended as soon as it had started")

    async def execute(self, caller: Caller, request: ExecuteRequest) -> AsyncIterator[ExecuteUpdate]:
        seconds = request.seconds or self.settings.sandbox_seconds
        try:
            async with self.pool.connect(request.session) as sandbox:
                async for update in Job(
                    sandbox, self._store(caller, request.store), request, seconds
                ).updates():
                    yield update
        except (ConnectionError, TimeoutError):
            raise NotFound("the session has ended") from None
        finally:
            self.pool.refill_soon()

    async def close_session(self, _: None, request: CloseSessionRequest) -> Empty:
        if self.pool_if_any:
            await self.pool.backend.destroy(request.session)
            self.pool.refill_soon()
        return Empty()

    async def check_backend(self, _: None, request: CheckBackendRequest) -> Empty:
        if self.pool_if_any and self.pool_if_any.trouble:
            raise FailedPrecondition(self.pool_if_any.trouble)
        return Empty()

    async def store_file(self, caller: Caller, requests: AsyncIterator[StoreFileRequest]) -> StoredFile:
        first = await anext(requests)

        async def pieces() -> AsyncIterator[bytes]:
            yield first.content
            async for request in requests:
                yield request.content

        return await self._store(caller, first.store).put(pieces(), self.settings.sandbox_disk_mb * 2**20)

    async def delete_store(self, caller: Caller, request: DeleteStoreRequest) -> Empty:
        await self.blobs.delete_all(self._store(caller, request.store).prefix)
        return Empty()

    async def delete_file(self, caller: Caller, request: DeleteFileRequest) -> Empty:
        await self.blobs.delete(self._store(caller, request.store).prefix + request.sha256)
        return Empty()

    async def read_file(self, caller: Caller, request: ReadFileRequest) -> AsyncIterator[FilePiece]:
        async for piece in self._store(caller, request.store).pieces(request.sha256):
            yield FilePiece(content=piece)

    async def _restored(self, name: str, store: Store, snapshot: Snapshot) -> Session:
        try:
            async with self.pool.connect(name) as sandbox:
                await sandbox.open(self.settings.sandbox_idle_seconds, list(snapshot.folders))
                for path, file in snapshot.files.items():
                    await sandbox.write(path, store.pieces(file.sha256))
        except BaseException:
            await self.pool.backend.destroy(name)
            raise
        return Session(name=name)

    def _store(self, caller: Caller, store: str) -> Store:
        return Store(self.blobs, f"{caller.workspace}/{store}/")
