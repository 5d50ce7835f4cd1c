from pydantic import SecretStr

from citewell_common.settings import DatabaseSettings, TemporalSettings


class RetrievalSettings(DatabaseSettings, TemporalSettings):
    opensearch_url: SecretStr
    opensearch_index: str = "citewell-passages"
    blob_url: str
