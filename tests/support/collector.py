"""An OTLP/HTTP receiver."""

from collections import defaultdict

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.http_server import LoopbackServer


class Collector(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.traces = defaultdict(set)  # service and span name, by trace id
        self.metrics = set()  # service and metric name

    def respond(self, request, body):
        if request.path == "/v1/traces":
            for group in ExportTraceServiceRequest.FromString(body).resource_spans:
                for span in (span for scope in group.scope_spans for span in scope.spans):
                    self.traces[span.trace_id.hex()].add((_service(group), span.name))
        else:
            for group in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.metrics |= {
                    (_service(group), each.name) for scope in group.scope_metrics for each in scope.metrics
                }
        request.start(200, {"Content-Length": "0"})


def _service(group):
    return next(item.value.string_value for item in group.resource.attributes if item.key == "service.name")
