from citewell.v1 import attachments_pb2, conversations_pb2, memories_pb2, sources_pb2, tools_pb2
from citewell.v1.agents_pb2 import AGENT_MODE_AGENTIC, AGENT_MODE_CLASSIC, AGENT_MODE_RESEARCH
from citewell_agent.agents import Agents
from citewell_agent.answering.agentic import AgenticMode
from citewell_agent.answering.attaching import AttachmentOpener
from citewell_agent.answering.classic import ClassicMode
from citewell_agent.answering.gathering import SourceGatherer
from citewell_agent.answering.queries import Queries
from citewell_agent.answering.querying import Querying
from citewell_agent.answering.research.mode import ResearchMode
from citewell_agent.answering.rpc import StepService
from citewell_agent.answering.step import Mode
from citewell_agent.answering.tasks import Tasks
from citewell_agent.answering.whole.mode import WholeDocumentsFirst
from citewell_agent.attachments import Attachments
from citewell_agent.citing.calculations import Calculations
from citewell_agent.citing.orphans import OrphanedSources
from citewell_agent.citing.rpc import SourceService
from citewell_agent.citing.snapshots import Snapshots
from citewell_agent.cleaning import Cleaner
from citewell_agent.context.builder import ContextBuilder
from citewell_agent.context.rpc import ContextService
from citewell_agent.conversations.rpc import ConversationService
from citewell_agent.conversations.store import Conversations
from citewell_agent.evidence.checker import Checker
from citewell_agent.memories import Memories
from citewell_agent.settings import AgentSettings
from citewell_agent.subjects.inquiries import Inquiries
from citewell_agent.subjects.matching import Matcher
from citewell_agent.tools.builtin.catalogue import Builtins
from citewell_agent.tools.builtin.tables import TableTools
from citewell_agent.tools.offers import Offers
from citewell_agent.tools.remote.http import HttpBackend
from citewell_agent.tools.remote.mcp_servers import McpBackend
from citewell_agent.tools.remote.oauth import OAuth
from citewell_agent.tools.remote.tools import RemoteTools
from citewell_agent.tools.rpc import ToolService
from citewell_agent.tools.store import Tools
from citewell_common.blobs import Blobs
from citewell_common.database.connection import Database, open_database
from citewell_common.egress import EgressPolicy
from citewell_common.identity import Identity
from citewell_common.internal.v1 import calls_pb2, cleanup_pb2, context_pb2, snapshots_pb2, steps_pb2
from citewell_common.outbox import relay_outbox
from citewell_common.resources.dependents import dependents_handlers
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.rpc.stubs import DataStub, EntailmentStub, LanguageStub, RetrievalStub
from citewell_common.secrets import Secrets
from citewell_common.service import Service, run_service
from citewell_common.web import Web


async def start(service: Service, settings: AgentSettings) -> None:
    identity = Identity(service, settings)
    retrieval_channel = identity.connect("retrieval", settings.retrieval_address)
    retrieval = RetrievalStub(retrieval_channel)
    database = await open_database(service, settings)
    relay_outbox(service, database, identity.deliver)

    conversations, memories = Conversations(database), Memories(database)
    snapshots = Snapshots(database, retrieval)
    contexts = ContextBuilder(retrieval)
    attachments = Attachments(database, Blobs(settings.blob_url, service.name), retrieval)
    calculations = Calculations(DataStub(retrieval_channel), snapshots)
    builtins = Builtins(retrieval, contexts, calculations, memories)
    tools = _tool_service(service, settings, database, identity, builtins)
    agents = Agents(database, identity, retrieval_channel, tools.offers)
    querying = Querying(TableTools(calculations), snapshots)
    inquiries = Inquiries(LanguageStub(retrieval_channel), Matcher(retrieval))
    queries = Queries(inquiries, conversations)
    gatherer = SourceGatherer(queries, contexts, snapshots, querying)
    classic = ClassicMode(queries, gatherer, querying)
    modes: dict[int, Mode] = {
        AGENT_MODE_CLASSIC: WholeDocumentsFirst(classic, retrieval, snapshots, conversations),
        AGENT_MODE_AGENTIC: AgenticMode(queries, snapshots, tools.offers),
        AGENT_MODE_RESEARCH: ResearchMode(queries, snapshots),
    }
    tasks = Tasks(agents, conversations, attachments, retrieval, tools.offers)
    checker = Checker(EntailmentStub(retrieval_channel))
    opener = AttachmentOpener(attachments, snapshots)
    steps = StepService(
        identity, tasks, conversations, inquiries, contexts, snapshots, calculations, opener, checker, modes
    )
    await serve(
        service,
        identity.admit,
        agents.handlers(),
        handlers_of(tools_pb2, tools, standard=tools.remote.store.handlers()),
        dependents_handlers(database, identity, agents, tools.remote.store),
        handlers_of(calls_pb2, tools),
        handlers_of(attachments_pb2, attachments),
        handlers_of(sources_pb2, SourceService(snapshots, identity, retrieval)),
        handlers_of(snapshots_pb2, OrphanedSources(database, retrieval)),
        handlers_of(cleanup_pb2, Cleaner(database, attachments, tools.remote.store)),
        handlers_of(context_pb2, ContextService(contexts)),
        handlers_of(memories_pb2, memories),
        handlers_of(conversations_pb2, ConversationService(database, conversations, snapshots, identity)),
        handlers_of(steps_pb2, steps),
    )


def _tool_service(
    service: Service, settings: AgentSettings, database: Database, identity: Identity, builtins: Builtins
) -> ToolService:
    policy = EgressPolicy(settings.egress_allow)
    web, oauth = Web(policy), OAuth(Secrets(identity), policy, settings.public_url)
    http, mcp = HttpBackend(web), McpBackend(policy, oauth, settings.mcp_commands)
    service.on_stop(web.close)
    service.on_stop(mcp.pool.close)
    store = Tools(database, identity, builtins.by_name, settings.mcp_commands)
    remote = RemoteTools(database, identity, store, {"http": http, "openapi": http, "mcp": mcp})
    return ToolService(identity, builtins, remote, Offers(builtins, remote), oauth)


def main() -> None:
    run_service("agent", AgentSettings, start)
