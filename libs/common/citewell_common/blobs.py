"""Large values: in a folder on one machine, and in S3, GCS or Azure in a cluster."""

from contextlib import suppress
from typing import IO

from obstore.store import from_url


class Blobs:
    def __init__(self, url: str, service: str) -> None:
        self._store = from_url(url)
        self._prefix = f"{service}/"

    async def put(self, key: str, content: bytes | IO[bytes]) -> None:
        await self._store.put_async(self._prefix + key, content)

    async def get(self, key: str) -> bytes:
        """Raises `FileNotFoundError` if there is none."""
        return bytes(await (await self._store.get_async(self._prefix + key)).bytes_async())

    async def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            await self._store.delete_async(self._prefix + key)
