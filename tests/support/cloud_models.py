"""A connection of each kind to a `ModelServer`, as the fields of a Model."""

import json
from functools import cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

KEY = "the-right-key"
CLAUDE_ON_BEDROCK = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"


@cache
def private_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def service_account_key(token_uri):
    """Return a key file, as Google's console gives it."""
    pem = private_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {
        "type": "service_account",
        "project_id": "acme",
        "private_key_id": "1",
        "private_key": pem.decode(),
        "client_email": "citewell@acme.iam.gserviceaccount.com",
        "token_uri": token_uri,
    }
    return json.dumps(key, indent=2)


def connections(url):
    common = {"base_url": url, "api_key": KEY}
    account = {"provider": "vertex", "region": "europe-west4", "api_key": service_account_key(f"{url}/token")}
    kinds = {
        "responses": {"provider": "openai", "profile": "openai", "model": "gpt-5", "base_url": f"{url}/v1"},
        "azure": {"provider": "azure", "model": "chat", "api_version": "2024-10-21"},
        "azure v1": {"provider": "azure", "model": "gpt-5"},
        "bedrock": {"provider": "bedrock", "model": CLAUDE_ON_BEDROCK, "region": "us-east-1"},
        "vertex": {**account, "model": "gemini-2.5-pro"},
        "vertex claude": {**account, "model": "claude-sonnet-4-5@20250929"},
        "anthropic": {"provider": "anthropic", "model": "claude-sonnet-4-5"},
        "google": {"provider": "google", "model": "gemini-2.5-pro"},
        "compatible": {"provider": "openai", "model": "m", "base_url": f"{url}/v1"},
    }
    return {name: common | fields for name, fields in kinds.items()}
