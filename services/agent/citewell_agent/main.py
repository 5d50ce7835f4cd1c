from citewell.v1 import conversations_pb2
from citewell_agent.agents import Agents
from citewell_agent.answering.classic import ClassicMode
from citewell_agent.answering.rpc import StepService
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.conversations.rpc import ConversationService
from citewell_agent.conversations.store import Conversations
from citewell_agent.settings import AgentSettings
from citewell_common.audit import relay_audit
from citewell_common.database.connection import open_database
from citewell_common.identity import Identity
from citewell_common.internal.v1 import steps_pb2
from citewell_common.rpc.client import connect
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.service import Service, run_service


async def start(service: Service, settings: AgentSettings) -> None:
    identity = Identity(service, settings)
    retrieval = connect(service, "retrieval", settings.retrieval_address)
    database = await open_database(service, settings)
    relay_audit(service, database, identity.record_audit)
    agents = Agents(database, identity, retrieval)
    conversations = Conversations(database)
    snapshots = Snapshots(database, retrieval)
    steps = StepService(
        agents, conversations, snapshots, ClassicMode(identity, retrieval, snapshots), retrieval
    )
    await serve(
        service,
        settings,
        identity.admit,
        agents.handlers(),
        handlers_of(conversations_pb2, ConversationService(database, conversations, snapshots)),
        handlers_of(steps_pb2, steps),
    )


def main() -> None:
    run_service("agent", AgentSettings, start)
