from pydantic import Field

from citewell_common.settings import (
    BlobSettings,
    DatabaseSettings,
    EgressSettings,
    EntailmentSettings,
    OpenSearchSettings,
    Settings,
    TemporalSettings,
)


class RetrievalSettings(
    Settings,
    DatabaseSettings,
    OpenSearchSettings,
    TemporalSettings,
    BlobSettings,
    EgressSettings,
    EntailmentSettings,
):
    opensearch_shards: int = Field(1, ge=1)  # of an index that is yet to be made
    concurrent_ingestions: int = Field(4, ge=0)  # batches of small files; with 0 a replica only serves calls
    parse_seconds: float = 3600  # enough to run OCR on a long book
    parse_memory_mb: int = 2048
