"""A service's secrets, which identity keeps encrypted."""

from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import (
    DeleteSecretsRequest,
    GetSecretRequest,
    PutSecretRequest,
    Secret,
)


class Secrets:
    def __init__(self, identity: Identity) -> None:
        self._stub = identity.stub
        self._credentials = identity.service_credentials

    async def get(self, key: str) -> str | None:
        secret = await self._stub.GetSecret(GetSecretRequest(key=key), metadata=self._credentials)
        return secret.value if secret.HasField("value") else None

    async def put(self, key: str, value: str | None) -> None:
        await self._stub.PutSecret(
            PutSecretRequest(key=key, secret=Secret(value=value)), metadata=self._credentials
        )

    async def swap(self, key: str, expected: str | None, value: str | None, seconds: int | None) -> bool:
        """Whether `expected` was there to be replaced."""
        request = PutSecretRequest(
            key=key, secret=Secret(value=value), expected=Secret(value=expected), lifetime_seconds=seconds
        )
        return (await self._stub.PutSecret(request, metadata=self._credentials)).done

    async def delete_all(self, prefix: str) -> None:
        await self._stub.DeleteSecrets(DeleteSecretsRequest(prefix=prefix), metadata=self._credentials)
