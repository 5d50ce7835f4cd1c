from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from citewell_common.settings import (
    DatabaseSettings,
    EgressSettings,
    NatsSettings,
    PublicSettings,
    Settings,
    TemporalSettings,
)


class WorkflowSettings(
    Settings, DatabaseSettings, EgressSettings, NatsSettings, PublicSettings, TemporalSettings
):
    agent_address: str
    retrieval_address: str
    sandbox_broker_address: str
    concurrent_steps: int = 200  # each mostly waits for a model; further ones queue in Temporal
    queued_runs: int = 500  # of one workspace, past which its new ones are refused
    outage_seconds: float = Field(900, ge=0, le=86400)  # for which a step waits out another system's outage
    watched_outage_seconds: float = Field(30, ge=0, le=86400)  # the same, in a person's question to an agent
    smtp_url: SecretStr = SecretStr("")
    smtp_from: str = "citewell@localhost"

    @field_validator("smtp_url")
    @classmethod
    def _is_smtp(cls, url: SecretStr) -> SecretStr:
        parts = urlsplit(url.get_secret_value())
        if url and not (parts.scheme in ("smtp", "smtps") and parts.hostname and parts.port != 0):
            raise ValueError("it must be like smtp://USER:PASSWORD@HOST:587, or smtps://…")
        return url
