"""Trades API keys for callers with tokens."""

from dataclasses import dataclass

from async_lru import alru_cache
from google.protobuf.descriptor import MethodDescriptor

from citewell_common.auth.caller import Caller
from citewell_common.auth.tokens import REUSE_SECONDS
from citewell_common.identity import Identity
from citewell_common.internal.v1.identity_pb2 import AuthenticateRequest


class Keys:
    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self.caller_for = alru_cache(maxsize=4096, ttl=REUSE_SECONDS)(self._authenticate)

    async def open_session(self, key: str) -> "Session":
        return Session(await self.caller_for(key), key, self)

    async def admit(self, method: MethodDescriptor, key: str) -> "Session":
        """The service that owns the method checks the permission."""
        return await self.open_session(key)

    def forget(self) -> None:
        self.caller_for.cache_clear()

    async def _authenticate(self, key: str) -> Caller:
        identity = self._identity
        reply = await identity.stub.Authenticate(
            AuthenticateRequest(key=key), metadata=identity.service_credentials
        )
        return await identity.tokens.verify(reply.token)


@dataclass(repr=False)
class Session:
    caller: Caller
    _key: str
    _keys: Keys

    async def renew(self) -> Caller:
        """A stream calls this as it goes, so it outlives its token and ends when its key is revoked."""
        self.caller = await self._keys.caller_for(self._key)
        return self.caller
