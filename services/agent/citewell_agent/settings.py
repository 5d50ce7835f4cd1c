from citewell_common.settings import DatabaseSettings


class AgentSettings(DatabaseSettings):
    retrieval_address: str
