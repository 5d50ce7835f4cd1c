"""Standard Webhooks signatures, and the resources that keep a secret for them."""

from uuid import UUID

from standardwebhooks import Webhook as Signer
from standardwebhooks.webhooks import EmptyWebhookSecretError

from citewell.errors import FailedPrecondition, InvalidArgument
from citewell_common.identity import Identity
from citewell_common.secrets import Secrets

_BASE64_PREFIX = "whsec_"


class SigningSecrets:
    def __init__(self, identity: Identity) -> None:
        self._secrets = Secrets(identity)

    def check(self, secret: str, *, is_stored: bool) -> None:
        if not (secret or is_stored):
            raise InvalidArgument(
                f"secret is required; make one with `echo {_BASE64_PREFIX}$(openssl rand -base64 32)`"
            )
        try:
            if secret:
                _signer(secret)
        except (ValueError, EmptyWebhookSecretError):
            raise InvalidArgument(
                f"a secret that starts with {_BASE64_PREFIX} must go on in base64"
            ) from None

    async def keep(self, resource_id: UUID, secret: str) -> None:
        if secret:
            await self._secrets.put(f"signing/{resource_id}", secret)

    async def forget(self, resource_id: UUID) -> None:
        await self._secrets.put(f"signing/{resource_id}", None)

    async def signer(self, resource_id: UUID) -> Signer:
        if not (secret := await self._secrets.get(f"signing/{resource_id}")):
            raise FailedPrecondition("its secret is gone; apply it again")
        return _signer(secret)


def _signer(secret: str) -> Signer:
    return Signer(secret if secret.startswith(_BASE64_PREFIX) else secret.encode())
