from citewell.errors import InvalidArgument
from citewell_common.blobs import Blobs
from citewell_common.identity import Identity
from citewell_common.internal.v1 import sandbox_pb2
from citewell_common.rpc.server import handlers_of, serve
from citewell_common.service import Service, run_service
from citewell_sandbox_broker.backends.bubblewrap import Bubblewrap
from citewell_sandbox_broker.backends.protocol import Backend
from citewell_sandbox_broker.pool import Pool
from citewell_sandbox_broker.rpc import SandboxService
from citewell_sandbox_broker.settings import BrokerSettings


async def start(service: Service, settings: BrokerSettings) -> None:
    pool = None
    if settings.sandbox_backend != "none":
        pool = Pool(await _backend(service, settings), settings)
        service.on_stop(pool.close)
        pool.keep_warm(service)
    sandboxes = SandboxService(settings, Blobs(settings.blob_url, service.name), pool)
    await serve(service, Identity(service, settings).admit, handlers_of(sandbox_pb2, sandboxes))


async def _backend(service: Service, settings: BrokerSettings) -> Backend:
    if settings.sandbox_backend == "bubblewrap":
        if not (settings.sandbox_prefix and settings.sandbox_sockets):
            raise InvalidArgument("bubblewrap needs CITEWELL_SANDBOX_PREFIX and CITEWELL_SANDBOX_SOCKETS")
        return Bubblewrap(settings.sandbox_prefix, settings.sandbox_sockets, settings.limits)
    if not settings.sandbox_image:
        raise InvalidArgument("kubernetes needs CITEWELL_SANDBOX_IMAGE")
    from citewell_sandbox_broker.backends.kubernetes import Kubernetes  # its client takes seconds to import

    backend = await Kubernetes.connected(settings)
    service.on_stop(backend.close)
    return backend


def main() -> None:
    run_service("sandbox-broker", BrokerSettings, start)
