# Prometheus rules. They expect the labels that the chart's PodMonitor gives: job, namespace and component.
groups:
  - name: citewell
    rules:
      - alert: CitewellServiceDown
        expr: |
          (max by (namespace, component) (citewell_ready{job="citewell"}) == 0)
          or (max by (namespace, component) (max_over_time(up{job="citewell"}[1d]))
            unless max by (namespace, component) (citewell_ready{job="citewell"}))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.component }} is ready. Read its log and its pods' events.
      - alert: CitewellCallsFail
        expr: |
          sum by (namespace, component) (rate(rpc_server_call_duration_seconds_count{job="citewell",
            rpc_response_status_code=~"INTERNAL|UNAVAILABLE|DEADLINE_EXCEEDED"}[5m]))
          / sum by (namespace, component) (rate(rpc_server_call_duration_seconds_count{job="citewell"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of the calls to {{ $labels.component }} fail. Run `citewell doctor` in one of its pods.
      - alert: CitewellRequestsFail
        expr: |
          sum by (namespace) (rate(http_server_request_duration_seconds_count{job="citewell",
            http_response_status_code=~"5.."}[5m]))
          / sum by (namespace) (rate(http_server_request_duration_seconds_count{job="citewell"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of HTTP requests fail. Run `citewell doctor` in a gateway's pod.
      - alert: CitewellSearchIsSlow
        expr: |
          histogram_quantile(0.95, sum by (namespace, le) (rate(rpc_server_call_duration_seconds_bucket{job="citewell",
            component="retrieval", rpc_method=~".*/Search.*"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One search in twenty takes over a second. See whether the vector index still fits in memory.
      - alert: CitewellRunsFail
        expr: |
          sum by (namespace) (increase(citewell_runs_finished_total{job="citewell", status="failed"}[15m]))
          > 5 + 0.2 * sum by (namespace) (increase(citewell_runs_finished_total{job="citewell"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of runs fail. Each names its cause; a model's provider is the usual one.
      - alert: CitewellStepsWait
        expr: max by (namespace) (citewell_queue_age_seconds{job="citewell", queue="steps"}) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A step has waited over a minute for a worker. Check Temporal, or add workflow replicas.
      - alert: CitewellIngestionIsBehind
        expr: max by (namespace) (citewell_queue_age_seconds{job="citewell", queue="documents"}) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A document has waited over an hour. Check the embedder, or add ingestion replicas.
      - alert: CitewellRowsAreSetAside
        expr: max by (namespace, component) (citewell_rows_set_aside{job="citewell"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job of {{ $labels.component }} has set rows aside. `citewell doctor` in one of its pods names them.
      - alert: CitewellJobFails
        expr: sum by (namespace, component, name) (increase(citewell_job_failures_total{job="citewell"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The job "{{ $labels.name }}" of {{ $labels.component }} keeps failing. Its log has the cause.
      - alert: CitewellTokensSurge
        expr: |
          sum by (namespace) (increase(citewell_model_tokens_total{job="citewell"}[1h]))
          > 1e6 + 10 * sum by (namespace) (increase(citewell_model_tokens_total{job="citewell"}[7d])) / (7 * 24)
          and on (namespace) max by (namespace) (max_over_time(up{job="citewell"}[1d] offset 3d))
        labels: {severity: warning}
        annotations:
          summary: The last hour took over ten times the usual tokens. `citewell usage` shows whose they were.
