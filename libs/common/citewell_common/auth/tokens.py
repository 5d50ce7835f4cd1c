"""The signed token that carries a caller between services. Only identity holds the key that signs it."""

import base64
import json
import time
from collections.abc import Awaitable, Callable
from functools import lru_cache
from uuid import UUID

from async_lru import alru_cache
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet, OKPKey

from citewell.errors import Unauthenticated
from citewell.v1.roles_pb2 import Role
from citewell_common.auth.caller import Caller

_ALGORITHM = "Ed25519"
_LIFETIME_SECONDS = 60  # work that takes longer has identity renew it

# How long a service may reuse a token, and so how long a right can outlive its removal.
REUSE_SECONDS = 2

EXPIRED = "the token has expired"


def sign(caller: Caller, key: OKPKey) -> str:
    claims = {
        "sub": str(caller.id),
        "name": caller.name,
        "workspace": str(caller.workspace),
        "role": Role.Name(caller.role),
        "groups": base64.b64encode(b"".join(group.bytes for group in caller.groups)).decode(),
        "scopes": caller.scopes,
        "in_browser": caller.in_browser,
        "spent_quota": caller.spent_quota,
        "agent": caller.agent,
        "cost_quota": caller.cost_quota,
        "exp": int(time.time()) + _LIFETIME_SECONDS,
    }
    return jwt.encode({"alg": _ALGORITHM, "kid": key.kid}, claims, key, [_ALGORITHM])


class TokenVerifier:
    def __init__(self, fetch_jwks: Callable[[], Awaitable[str]]) -> None:
        self._fetch_jwks = fetch_jwks
        self._keys = alru_cache(ttl=300)(self._load_keys)

    async def verify(self, token: str, *, grace_seconds: float = 0) -> Caller:
        caller, expiry = _decode(token, await self._keys())
        if expiry + grace_seconds < time.time():
            raise Unauthenticated(EXPIRED)
        return caller

    async def _load_keys(self) -> "_Keys":
        return _Keys(KeySet.import_key_set(json.loads(await self._fetch_jwks())))


class _Keys:
    """A key set that can be part of a cache's key."""

    def __init__(self, key_set: KeySet) -> None:
        self.key_set = key_set


@lru_cache(maxsize=4096)
def _decode(token: str, keys: _Keys) -> tuple[Caller, int]:
    try:
        claims = jwt.decode(token, keys.key_set, [_ALGORITHM]).claims
    except (JoseError, ValueError):
        raise Unauthenticated("the token is not valid") from None
    packed = base64.b64decode(claims["groups"])  # a thousand must fit in a header
    caller = Caller(
        id=UUID(claims["sub"]),
        name=claims["name"],
        workspace=UUID(claims["workspace"]),
        role=Role.Value(claims["role"]),
        groups=tuple(UUID(bytes=packed[start : start + 16]) for start in range(0, len(packed), 16)),
        token=token,
        scopes=tuple(claims["scopes"]),
        in_browser=claims["in_browser"],
        spent_quota=claims["spent_quota"],
        agent=claims["agent"],
        cost_quota=claims.get("cost_quota", ""),  # absent while an older identity serves during an upgrade
    )
    return caller, claims["exp"]
