"""Two of each service, set up as in a cluster. They use a stack's servers, and share no data with it."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import httpx2
import psutil
import trustme
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest

from citewell_cli.local.ports import Ports
from citewell_cli.local.programs import Programs
from citewell_cli.topology import SERVICES
from tests.support.collector import Collector
from tests.support.daemons import Daemons
from tests.support.relay import Relay
from tests.support.stack import COMMAND
from tests.support.temporal import with_temporal
from tests.support.waiting import eventually

# An ingestion replica is the retrieval service with no callers.
_DEPLOYMENTS = (*SERVICES, "ingestion")
REPLICAS = [(name, number) for name in _DEPLOYMENTS for number in (1, 2)]
_NAME = "replicas"  # of their database, index and Temporal namespace


class Replicas(Daemons):
    def __init__(self, stack, folder):
        super().__init__(folder)
        self.admin_key = stack.admin_key
        self._stack = stack
        self._inherited = {
            name: psutil.Process(each["pid"]).environ() for name, each in stack.processes().items()
        }
        self._ports = Ports()
        self._processes = {}
        self._http = self.enter_context(httpx2.Client(trust_env=False))
        self.collector = self.enter_context(Collector())
        self._front = Relay(*(self.port("http", "gateway", each) for each in (1, 2)), one_request_each=True)
        self.url = f"http://{self._front.address}"

    def start_all(self):
        self.enter_context(self._front)
        self._make_room()
        self.authority = trustme.CA()
        self.authority.cert_pem.write_to_path(self.folder / "ca.crt")
        self.renew_certificate()
        for replica in REPLICAS:
            self._start(*replica)
        self._stack.run("migrate", CITEWELL_DATABASE_URL=self._database_url)
        for replica in REPLICAS:
            self._await_ready(*replica)

    def renew_certificate(self):
        issued = self.authority.issue_cert("citewell.internal")
        issued.private_key_pem.write_to_path(self.folder / "tls.key")
        issued.cert_chain_pems[0].write_to_path(self.folder / "tls.crt")

    def terminate(self, name, number):
        self._processes[name, number].terminate()

    def readiness(self, name, number):
        """The status of its probe, if that answers."""
        with suppress(httpx2.TransportError):
            return self._http.get(f"http://127.0.0.1:{self.port('probe', name, number)}/readyz").status_code

    def roll(self):
        """As in an upgrade: all the services at once, and each one's replicas in turn."""
        with ThreadPoolExecutor(len(_DEPLOYMENTS)) as pool:
            list(pool.map(self._roll, _DEPLOYMENTS))

    def start_again(self, name, number):
        assert self._processes[name, number].wait(60) == 0
        self._start(name, number)
        self._await_ready(name, number)

    def port(self, use, name, number):
        return self._ports[f"{use} {name} {number}"]

    def _roll(self, name):
        """A gateway is out of the balancer meanwhile."""
        for number in (1, 2):
            if name == "gateway":
                self._front.targets.remove(self.port("http", name, number))
            self.terminate(name, number)
            self.start_again(name, number)
            if name == "gateway":
                self._front.targets.append(self.port("http", name, number))

    def _make_room(self):
        tools, url = Programs.install().prefix / "bin", self._stack.setting("identity", "database_url")
        subprocess.run([tools / "psql", url, "-c", f"CREATE DATABASE {_NAME}"], check=True)
        namespace = RegisterNamespaceRequest(
            namespace=_NAME, workflow_execution_retention_period=timedelta(days=3)
        )
        with_temporal(self._stack, lambda temporal: temporal.workflow_service.register_namespace(namespace))
        for folder in ("blobs", "sandboxes"):
            (self.folder / folder).mkdir()
        self._database_url = f"{url.rpartition('/')[0]}/{_NAME}"

    def _start(self, name, number):
        service = "retrieval" if name == "ingestion" else name
        settings = {
            **{f"{use}_port": self.port(use, name, number) for use in ("grpc", "probe", "http")},
            **{f"{other.replace('-', '_')}_address": self._address(other) for other in SERVICES},
            "database_url": self._database_url,
            "migrate": False,
            "opensearch_index": _NAME,
            "temporal_namespace": _NAME,
            "blob_url": (self.folder / "blobs").as_uri(),
            "sandbox_sockets": self.folder / "sandboxes",
            "tls_dir": self.folder,
            "public_url": self.url,
            "drain_seconds": 30,
            "concurrent_ingestions": 4 * (name == "ingestion"),
        }
        environment = {
            **self._inherited[service],
            **{f"CITEWELL_{key.upper()}": str(value) for key, value in settings.items()},
            "OTEL_METRICS_EXPORTER": "prometheus",
            "OTEL_EXPORTER_PROMETHEUS_HOST": "127.0.0.1",
            "OTEL_EXPORTER_PROMETHEUS_PORT": str(self.port("metrics", name, number)),
        }
        if name != "sandbox-broker":  # which stays as the chart has it by default
            environment |= {
                "OTEL_EXPORTER_OTLP_ENDPOINT": self.collector.url,
                "OTEL_TRACES_SAMPLER": "parentbased_always_off",  # only a test that asks pays for a trace
                "OTEL_BSP_SCHEDULE_DELAY": "1000",
                "OTEL_METRIC_EXPORT_INTERVAL": "15000",
                "OTEL_METRICS_EXPORTER": "otlp,prometheus",
            }
        self._processes[name, number] = self.start(
            f"{name}-{number}", [COMMAND, "serve", service], environment
        )

    def _address(self, name):
        return "ipv4:" + ",".join(f"127.0.0.1:{self.port('grpc', name, number)}" for number in (1, 2))

    def _await_ready(self, name, number):
        def is_ready():
            assert self._processes[name, number].poll() is None, (
                self.folder / f"{name}-{number}.log"
            ).read_text()
            return self.readiness(name, number) == 200

        eventually(is_ready, 180)
