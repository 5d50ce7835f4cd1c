"""Each service, and the servers that it uses."""

SERVICES = {
    "identity": ("postgres",),
    "retrieval": ("postgres", "temporal", "opensearch"),
    "sandbox-broker": (),
    "agent": ("postgres",),
    "workflow": ("postgres", "temporal", "nats"),
    "gateway": ("nats",),
}
