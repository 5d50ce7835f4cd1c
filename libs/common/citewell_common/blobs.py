"""Large values: in a folder on one machine, and in S3, GCS or Azure in a cluster."""

import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from obstore.exceptions import GenericError, PermissionDeniedError, UnauthenticatedError
from obstore.store import from_url

from citewell.errors import Unavailable

_PIECE_BYTES = 2**20

log = logging.getLogger(__name__)


class Blobs:
    def __init__(self, url: str, service: str) -> None:
        self._store = from_url(url)
        self._prefix = f"{service}/"

    async def put(self, key: str, content: bytes | IO[bytes]) -> None:
        with _reaching_the_store():
            await self._store.put_async(self._prefix + key, content)

    async def get(self, key: str) -> bytes:
        """Raises `FileNotFoundError` if there is none."""
        with _reaching_the_store():
            return bytes(await (await self._store.get_async(self._prefix + key)).bytes_async())

    async def stream(self, key: str) -> AsyncIterator[bytes]:
        """Likewise, in pieces that any gRPC client takes."""
        with _reaching_the_store():
            async for chunk in (await self._store.get_async(self._prefix + key)).stream(_PIECE_BYTES):
                for start in range(0, len(chunk), _PIECE_BYTES):
                    yield bytes(chunk[start : start + _PIECE_BYTES])

    async def keys(self, prefix: str) -> list[str]:
        """`prefix` ends with a slash."""
        with _reaching_the_store():
            found = await self._store.list_async(self._prefix + prefix).collect_async()
        return [each["path"].removeprefix(self._prefix) for each in found]

    async def delete(self, key: str) -> None:
        with _reaching_the_store(), suppress(FileNotFoundError):
            await self._store.delete_async(self._prefix + key)

    async def delete_all(self, prefix: str) -> None:
        """`prefix` ends with a slash."""
        with _reaching_the_store():
            async for page in self._store.list_async(self._prefix + prefix):
                with suppress(FileNotFoundError):
                    await self._store.delete_async([each["path"] for each in page])


@contextmanager
def _reaching_the_store() -> Iterator[None]:
    try:
        yield
    except (GenericError, PermissionDeniedError, UnauthenticatedError) as error:
        log.warning("the file store failed: %s", str(error).partition("\n")[0])
        raise Unavailable("the file store is unavailable") from error
