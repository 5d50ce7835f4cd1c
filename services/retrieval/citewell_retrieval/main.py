from functools import partial

from citewell.v1 import (
    connectors_pb2,
    data_sources_pb2,
    documents_pb2,
    metrics_pb2,
    model_checks_pb2,
    passages_pb2,
    search_pb2,
    tables_pb2,
)
from citewell_common.blobs import Blobs
from citewell_common.clock import Clock
from citewell_common.database.connection import open_database
from citewell_common.egress import EgressPolicy, egress_client
from citewell_common.identity import Identity
from citewell_common.internal.v1 import cleanup_pb2, data_pb2, entailment_pb2, languages_pb2, retrieval_pb2
from citewell_common.onnx_files import onnx_files
from citewell_common.outbox import relay_outbox
from citewell_common.queues import report_queues
from citewell_common.reconciler import Reconciler
from citewell_common.resources.dependents import dependents_handlers
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.service import Service, once_available, run_service
from citewell_common.temporal import connect_temporal, start_worker
from citewell_retrieval.cleaning import Cleaner
from citewell_retrieval.collections import Collections
from citewell_retrieval.connectors.activity import Syncing
from citewell_retrieval.connectors.store import Connectors
from citewell_retrieval.connectors.workflow import SYNC_QUEUE, SyncConnector
from citewell_retrieval.data.databases.sources import DataSources
from citewell_retrieval.data.metrics import Metrics
from citewell_retrieval.data.queries import Queries
from citewell_retrieval.data.rpc import TableService
from citewell_retrieval.data.sheets.store import Sheets
from citewell_retrieval.documents.passages import PassageService
from citewell_retrieval.documents.rpc import DocumentService
from citewell_retrieval.documents.upload import Uploads
from citewell_retrieval.entailment import EntailmentService
from citewell_retrieval.ingestion.dispatcher import Dispatcher
from citewell_retrieval.ingestion.queues import QUEUED_SINCE
from citewell_retrieval.ingestion.upkeep import mark_for_reindexing
from citewell_retrieval.ingestion.workers import start_ingestion
from citewell_retrieval.internal import RetrievalService
from citewell_retrieval.models.checks import ModelChecks
from citewell_retrieval.models.embedding import embed_queries
from citewell_retrieval.models.spaces import BUILT_IN, Spaces
from citewell_retrieval.models.tokens import token_counter
from citewell_retrieval.parsing.child import Limits
from citewell_retrieval.parsing.splitting import Splitter
from citewell_retrieval.search import vector
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search.languages import LanguageService
from citewell_retrieval.search.lexicon import load_lexicon
from citewell_retrieval.search.lookups import open_lookups
from citewell_retrieval.search.pipeline import SearchPipeline
from citewell_retrieval.search.rpc import SearchService
from citewell_retrieval.settings import RetrievalSettings


async def start(service: Service, settings: RetrievalSettings) -> None:
    identity = Identity(service, settings)
    database = await open_database(service, settings, vector.SERVER_SETTINGS)
    blobs = Blobs(settings.blob_url, service.name)
    on_missing = partial(mark_for_reindexing, database)
    keywords = KeywordIndex(settings, on_missing)
    service.on_stop(keywords.close)
    spaces = Spaces(database, identity)
    _, tokenizer = onnx_files()
    await embed_queries(BUILT_IN, ["Loaded before the first search"])
    await load_lexicon("en")
    temporal = await once_available(partial(connect_temporal, settings))

    sheets = Sheets(database, blobs, Limits(settings.parse_seconds, settings.parse_memory_mb))
    dispatcher = Dispatcher(database, spaces, temporal)
    await start_ingestion(
        service,
        settings,
        database=database,
        blobs=blobs,
        identity=identity,
        keywords=keywords,
        spaces=spaces,
        sheets=sheets,
        tokenizer=tokenizer,
        dispatcher=dispatcher,
    )
    relay_outbox(service, database, identity.deliver)
    reconciler = Reconciler(database)
    dispatcher.add_checks(reconciler)
    reconciler.add("prepare the keyword index", keywords.prepare, seconds=5)
    report_queues(reconciler, database, documents=QUEUED_SINCE)

    collections = Collections(database, identity, spaces)
    policy, uploads = EgressPolicy(settings.egress_allow), Uploads(database, blobs)
    web = await service.enter(egress_client(policy))
    documents = DocumentService(
        database, identity, blobs, keywords, collections, uploads, web, dispatcher.wake
    )
    lookups = open_lookups(service, settings)
    pipeline = SearchPipeline(database, lookups, keywords, spaces, token_counter(tokenizer))
    search = SearchService(lookups, pipeline)
    data_sources = DataSources(database, identity)
    queries = Queries(database, blobs, sheets, data_sources)
    metrics = Metrics(database, identity, queries)
    tables = TableService(queries, metrics, collections)
    clock = Clock(temporal, SYNC_QUEUE, SyncConnector.run)
    connectors = Connectors(database, identity, collections, clock)
    reconciler.add("restore schedules", connectors.restore_lost, seconds=300)
    syncing = Syncing(database, identity, blobs, connectors, collections, uploads, policy, dispatcher.wake)
    # Syncs have a queue of their own, since one may hold its place for hours.
    if at_once := settings.concurrent_ingestions:
        await start_worker(service, temporal, [SyncConnector], [syncing.sync_connector], at_once, SYNC_QUEUE)
    entailment = EntailmentService(settings)
    if settings.entailment_model:  # the built-in one is on disk already, and takes no memory until it is used
        service.spawn(entailment.preload())
    reconciler.start(service)
    await serve(
        service,
        identity.admit,
        collections.handlers(),
        dependents_handlers(database, identity, collections, connectors, data_sources, metrics),
        handlers_of(documents_pb2, documents),
        handlers_of(
            passages_pb2,
            PassageService(database, blobs, collections, spaces, sheets, dispatcher.await_upkeep),
        ),
        handlers_of(model_checks_pb2, ModelChecks(identity)),
        handlers_of(search_pb2, search),
        handlers_of(tables_pb2, tables),
        handlers_of(data_sources_pb2, data_sources, standard=data_sources.handlers()),
        handlers_of(connectors_pb2, connectors, standard=connectors.handlers()),
        handlers_of(metrics_pb2, metrics, standard=metrics.handlers()),
        handlers_of(retrieval_pb2, RetrievalService(database, search, web, Splitter(tokenizer))),
        handlers_of(languages_pb2, LanguageService(lookups, keywords, spaces)),
        handlers_of(entailment_pb2, entailment),
        handlers_of(data_pb2, tables),
        handlers_of(cleanup_pb2, Cleaner(database, collections, connectors), leave_out=["ExpireData"]),
    )


def main() -> None:
    run_service("retrieval", RetrievalSettings, start)
