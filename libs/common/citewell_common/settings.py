"""What every service is told, through `CITEWELL_*` environment variables."""

import re
from typing import Literal, Self

from pydantic import DirectoryPath, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from citewell.errors import InvalidArgument
from citewell_common.egress import EgressPolicy


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CITEWELL_", frozen=True)

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problems = (f"CITEWELL_{str(item['loc'][0]).upper()}: {item['msg']}" for item in error.errors())
            raise InvalidArgument("; ".join(problems)) from None


class TlsSettings(Environment):
    tls_dir: DirectoryPath | None = None  # with tls.crt, tls.key and ca.crt, for calls between services


class Settings(TlsSettings):
    listen_host: str = "127.0.0.1"
    grpc_port: int
    probe_port: int | None = None
    service_key: SecretStr  # proves to identity which service is calling
    identity_address: str
    drain_seconds: float = Field(5, ge=0)  # for work in hand; what is cut off then is taken up elsewhere
    log_level: Literal["debug", "info", "warning", "error"] = "info"


class DatabaseSettings(Environment):
    database_url: SecretStr
    migrate: bool = True  # else the service waits for `citewell migrate`

    @field_validator("database_url")
    @classmethod
    def _is_postgres(cls, url: SecretStr) -> SecretStr:
        if not url.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise ValueError("it must be like postgresql://USER:PASSWORD@HOST/DATABASE")
        return url


class TemporalSettings(Environment):
    temporal_address: str
    temporal_namespace: str = "default"
    temporal_tls: bool = False  # which either credential implies
    temporal_api_key: SecretStr = SecretStr("")
    temporal_client_cert_dir: DirectoryPath | None = None  # with tls.crt and tls.key
    temporal_proxy_url: SecretStr = SecretStr("")  # of a proxy that takes HTTP CONNECT

    @field_validator("temporal_proxy_url")
    @classmethod
    def _is_proxy(cls, url: SecretStr) -> SecretStr:
        if not re.fullmatch(r"(http://([^/@]+@)?[^/@\s]+:\d+/?)?", url.get_secret_value()):
            raise ValueError("it must be like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT")
        return url


class NatsSettings(Environment):
    nats_url: SecretStr


class OpenSearchSettings(Environment):
    opensearch_url: SecretStr
    opensearch_index: str = "citewell-passages"


class BlobSettings(Environment):
    blob_url: str


class EgressSettings(Environment):
    egress_allow: str = ""

    @field_validator("egress_allow")
    @classmethod
    def _is_policy(cls, allowed: str) -> str:
        EgressPolicy(allowed)
        return allowed


class EntailmentSettings(Environment):
    entailment_model: str = ""  # a name on Hugging Face or a folder's absolute path; else the built-in one
    entailment_languages: str = "en"  # those that the model knows, separated by commas

    @field_validator("entailment_languages")
    @classmethod
    def _are_language_codes(cls, languages: str) -> str:
        codes = [code.strip().lower() for code in languages.split(",")]
        if not all(re.fullmatch("[a-z]{2}", code) for code in codes):
            raise ValueError("it must be two-letter language codes, like en,de,fr")
        return ",".join(codes)


class PublicSettings(Environment):
    public_url: str  # at which browsers and other systems reach the gateway

    @field_validator("public_url")
    @classmethod
    def _is_origin(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^/?#\s]+/?", url):
            raise ValueError("it must be like https://citewell.example.com, with no path")
        return url.rstrip("/")
