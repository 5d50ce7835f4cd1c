from citewell_common.settings import DatabaseSettings, NatsSettings, TemporalSettings


class WorkflowSettings(DatabaseSettings, NatsSettings, TemporalSettings):
    agent_address: str
    concurrent_steps: int = 200  # each mostly waits for a model; further ones queue in Temporal
