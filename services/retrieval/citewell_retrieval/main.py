from citewell.v1 import documents_pb2, search_pb2
from citewell_common.audit import relay_audit
from citewell_common.blobs import Blobs
from citewell_common.database.connection import open_database
from citewell_common.embedder_files import embedder_files
from citewell_common.identity import Identity
from citewell_common.internal.v1 import retrieval_pb2
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.service import Service, run_service
from citewell_common.temporal import connect_temporal, start_worker
from citewell_retrieval.collections import Collections
from citewell_retrieval.documents.removal import purge_discarded
from citewell_retrieval.documents.rpc import DocumentService
from citewell_retrieval.documents.upload import Uploads
from citewell_retrieval.embedder import Embedder
from citewell_retrieval.ingestion.batch import Ingestion
from citewell_retrieval.ingestion.dispatcher import Dispatcher
from citewell_retrieval.ingestion.workflow import IngestCollection
from citewell_retrieval.search import vector
from citewell_retrieval.search.keyword import KeywordIndex
from citewell_retrieval.search.pipeline import SearchPipeline
from citewell_retrieval.search.rpc import SearchService
from citewell_retrieval.settings import RetrievalSettings


async def start(service: Service, settings: RetrievalSettings) -> None:
    identity = Identity(service, settings)
    database = await open_database(service, settings, vector.SERVER_SETTINGS)
    blobs = Blobs(settings.blob_url, service.name)
    keywords = KeywordIndex(settings.opensearch_url.get_secret_value(), settings.opensearch_index)
    service.on_stop(keywords.close)
    model, tokenizer = embedder_files()
    temporal = await connect_temporal(settings)

    ingestion = Ingestion(database, blobs, keywords, Embedder(model, tokenizer, cores=0), tokenizer)
    await start_worker(service, temporal, [IngestCollection], [ingestion.ingest_batch], at_once=4)
    dispatcher = Dispatcher(database, temporal, service.name)
    service.every(0.1, dispatcher.dispatch)
    service.every(2, lambda: purge_discarded(database, blobs, keywords))
    relay_audit(service, database, identity.record_audit)

    collections = Collections(database, identity)
    documents = DocumentService(database, identity, collections, Uploads(database, blobs), dispatcher.wake)
    pipeline = SearchPipeline(database, keywords, Embedder(model, tokenizer, cores=1))
    search = SearchService(database, collections, pipeline)
    await serve(
        service,
        settings,
        identity.admit,
        collections.handlers(),
        handlers_of(documents_pb2, documents),
        handlers_of(search_pb2, search),
        handlers_of(retrieval_pb2, search),
    )


def main() -> None:
    run_service("retrieval", RetrievalSettings, start)
