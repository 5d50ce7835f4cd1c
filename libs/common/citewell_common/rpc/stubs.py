"""The stubs that services hand around. To type checkers, one on an asyncio channel is another class."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from citewell.v1.agents_pb2_grpc import AgentServiceAsyncStub as AgentStub
    from citewell.v1.attachments_pb2_grpc import AttachmentServiceAsyncStub as AttachmentStub
    from citewell.v1.conversations_pb2_grpc import ConversationServiceAsyncStub as ConversationStub
    from citewell_common.internal.v1.calls_pb2_grpc import CallServiceAsyncStub as CallStub
    from citewell_common.internal.v1.cleanup_pb2_grpc import CleanupServiceAsyncStub as CleanupStub
    from citewell_common.internal.v1.cleanup_queue_pb2_grpc import (
        CleanupQueueServiceAsyncStub as CleanupQueueStub,
    )
    from citewell_common.internal.v1.data_pb2_grpc import DataServiceAsyncStub as DataStub
    from citewell_common.internal.v1.entailment_pb2_grpc import EntailmentServiceAsyncStub as EntailmentStub
    from citewell_common.internal.v1.languages_pb2_grpc import LanguageServiceAsyncStub as LanguageStub
    from citewell_common.internal.v1.retrieval_pb2_grpc import RetrievalServiceAsyncStub as RetrievalStub
    from citewell_common.internal.v1.sandbox_pb2_grpc import SandboxServiceAsyncStub as SandboxStub
    from citewell_common.internal.v1.snapshots_pb2_grpc import SnapshotServiceAsyncStub as SnapshotStub
    from citewell_common.internal.v1.steps_pb2_grpc import StepServiceAsyncStub as StepStub
else:
    from citewell.v1.agents_pb2_grpc import AgentServiceStub as AgentStub
    from citewell.v1.attachments_pb2_grpc import AttachmentServiceStub as AttachmentStub
    from citewell.v1.conversations_pb2_grpc import ConversationServiceStub as ConversationStub
    from citewell_common.internal.v1.calls_pb2_grpc import CallServiceStub as CallStub
    from citewell_common.internal.v1.cleanup_pb2_grpc import CleanupServiceStub as CleanupStub
    from citewell_common.internal.v1.cleanup_queue_pb2_grpc import CleanupQueueServiceStub as CleanupQueueStub
    from citewell_common.internal.v1.data_pb2_grpc import DataServiceStub as DataStub
    from citewell_common.internal.v1.entailment_pb2_grpc import EntailmentServiceStub as EntailmentStub
    from citewell_common.internal.v1.languages_pb2_grpc import LanguageServiceStub as LanguageStub
    from citewell_common.internal.v1.retrieval_pb2_grpc import RetrievalServiceStub as RetrievalStub
    from citewell_common.internal.v1.sandbox_pb2_grpc import SandboxServiceStub as SandboxStub
    from citewell_common.internal.v1.snapshots_pb2_grpc import SnapshotServiceStub as SnapshotStub
    from citewell_common.internal.v1.steps_pb2_grpc import StepServiceStub as StepStub

__all__ = [
    "AgentStub",
    "AttachmentStub",
    "CallStub",
    "CleanupQueueStub",
    "CleanupStub",
    "ConversationStub",
    "DataStub",
    "EntailmentStub",
    "LanguageStub",
    "RetrievalStub",
    "SandboxStub",
    "SnapshotStub",
    "StepStub",
]
