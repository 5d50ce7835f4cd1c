from pydantic import SecretStr

from citewell_common.settings import BlobSettings, DatabaseSettings, EgressSettings, TemporalSettings


class RetrievalSettings(DatabaseSettings, TemporalSettings, BlobSettings, EgressSettings):
    opensearch_url: SecretStr
    opensearch_index: str = "citewell-passages"
    parse_seconds: float = 3600  # enough to run OCR on a long book
    parse_memory_mb: int = 2048
