"""Encrypts secrets with the master key."""

import os
from collections.abc import Iterable

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from citewell.errors import FailedPrecondition

_KEY_ID_BYTES = 8
_NONCE_BYTES = 12


class Vault:
    """A sealed secret is its key's id, a nonce and the ciphertext. It opens only in its own place."""

    def __init__(self, master_key: str, other_keys: Iterable[str] = ()) -> None:
        self._ciphers = dict(map(_derived, [master_key, *other_keys]))
        self.key_id = next(iter(self._ciphers))

    def seal(self, secret: str, place: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return (
            self.key_id + nonce + self._ciphers[self.key_id].encrypt(nonce, secret.encode(), place.encode())
        )

    def open(self, sealed: bytes, place: str) -> str:
        key_id, body = sealed[:_KEY_ID_BYTES], sealed[_KEY_ID_BYTES:]
        if key_id not in self._ciphers:
            raise FailedPrecondition(
                "CITEWELL_MASTER_KEY is not the key that the stored secrets were encrypted with"
            )
        return (
            self._ciphers[key_id].decrypt(body[:_NONCE_BYTES], body[_NONCE_BYTES:], place.encode()).decode()
        )


def _derived(master_key: str) -> tuple[bytes, AESGCM]:
    material = HKDF(SHA256(), 32 + _KEY_ID_BYTES, salt=None, info=b"citewell vault").derive(
        master_key.encode()
    )
    return material[32:], AESGCM(material[:32])
