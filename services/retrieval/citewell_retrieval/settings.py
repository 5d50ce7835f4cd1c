from pydantic import SecretStr, field_validator

from citewell_common.egress import EgressPolicy
from citewell_common.settings import DatabaseSettings, TemporalSettings


class RetrievalSettings(DatabaseSettings, TemporalSettings):
    opensearch_url: SecretStr
    opensearch_index: str = "citewell-passages"
    blob_url: str
    egress_allow: str = ""
    parse_seconds: float = 3600  # enough to run OCR on a long book
    parse_memory_mb: int = 2048

    @field_validator("egress_allow")
    @classmethod
    def _is_policy(cls, allowed: str) -> str:
        EgressPolicy(allowed)
        return allowed
