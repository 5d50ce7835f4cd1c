"""Secrets that other services keep here, each out of the others' reach."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Executable, delete, func, or_, select
from sqlalchemy.dialects.postgresql import insert

from citewell_common.database.connection import Database
from citewell_common.internal.v1.identity_pb2 import PutSecretRequest, Secret
from citewell_identity.tables import service_secrets
from citewell_identity.vault import Vault

_EXPIRED = service_secrets.c.expire_time <= func.now()


@dataclass(frozen=True)
class ServiceSecrets:
    database: Database
    vault: Vault

    async def get(self, service: str, key: str) -> Secret:
        place = f"{service}/{key}"
        row = await self.database.first(_stored(place))
        return self._opened(row.ciphertext if row else None, place)

    async def put(self, service: str, request: PutSecretRequest) -> bool:
        place = f"{service}/{request.key}"
        async with self.database.transaction() as transaction:
            await transaction.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(place, 0))))
            if request.HasField("expected") and request.expected != self._opened(
                await transaction.scalar(_stored(place)), place
            ):
                return False
            await transaction.execute(delete(service_secrets).where(service_secrets.c.key == place))
            if request.secret.HasField("value"):
                lifetime = timedelta(seconds=request.lifetime_seconds)
                await transaction.execute(
                    insert(service_secrets).values(
                        key=place,
                        ciphertext=self.vault.seal(request.secret.value, place),
                        expire_time=func.now() + lifetime if lifetime else None,
                    )
                )
        return True

    async def delete_all(self, service: str, prefix: str) -> None:
        matches = service_secrets.c.key.startswith(f"{service}/{prefix}", autoescape=True)
        await self.database.execute(delete(service_secrets).where(matches))

    async def delete_expired(self) -> None:
        await self.database.execute(delete(service_secrets).where(_EXPIRED))

    def _opened(self, sealed: bytes | None, place: str) -> Secret:
        return Secret(value=self.vault.open(sealed, place) if sealed else None)


def _stored(place: str) -> Executable:
    alive = or_(service_secrets.c.expire_time.is_(None), ~_EXPIRED)
    return select(service_secrets.c.ciphertext).where(service_secrets.c.key == place, alive)
