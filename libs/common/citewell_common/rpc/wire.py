"""What Citewell's gRPC clients and servers agree on."""

MAX_REQUEST_BYTES = 16 * 2**20  # a long chat history; files come in pieces

CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", 4 * MAX_REQUEST_BYTES),
    ("grpc.max_metadata_size", 64 * 2**10),  # a token names each of its caller's groups
)

LEAST_PING_MS = 5000  # a server hangs up on a client that pings more often

# Set on a service's own errors, whose messages are meant for users. gRPC's errors don't have it.
OWN_ERROR = "citewell-error"
RETRY_AFTER = "retry-after"
TRANSIENT = "citewell-transient"
