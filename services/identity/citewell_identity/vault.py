"""Encrypts secrets with the master key."""

import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from citewell.errors import FailedPrecondition

_KEY_ID_BYTES = 8
_NONCE_BYTES = 12


class Vault:
    """A sealed secret is its key's id, a nonce and the ciphertext. It opens only in its own place."""

    def __init__(self, master_key: str) -> None:
        material = HKDF(SHA256(), 32 + _KEY_ID_BYTES, salt=None, info=b"citewell vault").derive(
            master_key.encode()
        )
        self._cipher, self._key_id = AESGCM(material[:32]), material[32:]

    def seal(self, secret: str, place: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return self._key_id + nonce + self._cipher.encrypt(nonce, secret.encode(), place.encode())

    def open(self, sealed: bytes, place: str) -> str:
        if not sealed.startswith(self._key_id):
            raise FailedPrecondition(
                "CITEWELL_MASTER_KEY is not the key that the stored secrets were encrypted with"
            )
        body = sealed[_KEY_ID_BYTES:]
        return self._cipher.decrypt(body[:_NONCE_BYTES], body[_NONCE_BYTES:], place.encode()).decode()
