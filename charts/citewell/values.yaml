# These defaults are for evaluation. For production, start from values-production.yaml.

image:
  repository: citewell # the Dockerfile's target `services`, in your registry
  tag: "" # by default the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: [] # names
fullnameOverride: "" # begins the name of each object; by default the release's name

# Where browsers reach Citewell. By default the Ingress's host, or else that of `kubectl port-forward`.
publicUrl: ""
egressAllow: [] # private hosts or networks that tools, nodes and crawlers may reach
workloadIdentityUrls: [] # where Models with no key may use the pods' cloud identity; see docs/models.md
entailment: # the model that checks answers' statements; see docs/models.md
  model: "" # a folder that is mounted in `retrieval`; by default the built-in model
  languages: [en] # those that it knows
logLevel: info
drainSeconds: 60 # how long a pod that is stopped gives the work in hand

# Holds Citewell's own keys, which templates/secret.yaml lists. Without it they are generated, and kept.
existingSecret: ""
# A ConfigMap whose `ca.crt` is trusted besides the public authorities, for backing servers and models.
trustedCaConfigMap: ""
internalTls:
  enabled: false
  existingSecret: "" # tls.crt, tls.key and ca.crt for the name citewell.internal; else they are generated

# For every service. Each can be set for one, under `services`.
defaults:
  replicas: 1 # with autoscaling, the least
  autoscaling: {enabled: true, maxReplicas: 4, cpuPercent: 80}
  maxUnavailable: 1 # the disruption budget
  # Longer than the cluster's DNS caches a name, so that clients can find a new pod before an old one goes.
  minReadySeconds: 35
  resources:
    requests: {cpu: 250m, memory: 384Mi}
    limits: {memory: 1Gi}
  env: {} # further settings, by their whole names
  envFrom: []
  volumes: []
  volumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podLabels: {}
  podAnnotations: {}
  serviceAccountAnnotations: {}

services:
  gateway: {}
  identity: {}
  agent: {}
  workflow: {}
  sandbox-broker: {}
  retrieval: # searches, takes uploads and reads attachments
    resources:
      requests: {cpu: 500m, memory: 768Mi}
      limits: {memory: 3Gi}
  ingestion: # the retrieval service's workers
    resources:
      requests: {cpu: 500m, memory: 768Mi}
      limits: {memory: 4Gi}

ingress:
  enabled: false
  className: ""
  host: ""
  grpcHost: "" # gRPC is exposed only if it has a host of its own
  tlsSecret: "" # its certificate names both hosts
  annotations: {}
  grpcAnnotations: {}

networkPolicy:
  enabled: true
  # Lists of NetworkPolicy peers. An empty one admits every pod.
  gatewayFrom: []
  metricsFrom: []

sandbox:
  enabled: true
  namespace: "" # by default the release's, and `-sandbox`
  createNamespace: true
  image: {repository: citewell-sandbox, tag: ""}
  imagePullSecrets: [] # names, in the sandboxes' namespace
  runtimeClass: ""
  sessions: 16
  spares: 1 # for each replica of the broker
  cpu: "1"
  memoryMb: 1024

monitoring:
  # The first two need the Prometheus Operator. The dashboard is a ConfigMap for Grafana's sidecar.
  podMonitor: false
  alerts: false
  dashboard: false
  labels: {}

smtp:
  existingSecret: "" # with `url`
  from: citewell@localhost

# A bundled server is a single pod, with no backup and no TLS.
postgres:
  bundled: true
  existingSecret: "" # with `url`
  image: docker.io/pgvector/pgvector:0.8.1-pg18
  storage: {size: 20Gi, className: ""}
  resources:
    requests: {cpu: 250m, memory: 1Gi}

opensearch:
  bundled: true
  existingSecret: "" # with `url`
  index: citewell-passages
  shards: 1 # takes effect when the index is made
  image: docker.io/opensearchproject/opensearch:3.5.0
  storage: {size: 10Gi, className: ""}
  resources:
    requests: {cpu: 250m, memory: 1536Mi}
    limits: {memory: 2Gi}

nats:
  bundled: true
  existingSecret: "" # with `url`
  image: docker.io/library/nats:2.12.2-alpine
  resources:
    requests: {cpu: 50m, memory: 256Mi}

temporal:
  bundled: true # in the bundled Postgres
  address: ""
  namespace: citewell
  tls: false
  existingSecret: "" # with `api-key`
  clientCertSecret: "" # with tls.crt and tls.key
  image: docker.io/temporalio/server:1.31.0
  toolsImage: docker.io/temporalio/admin-tools:1.31.0
  resources:
    requests: {cpu: 250m, memory: 512Mi}

blobs:
  bundled: true
  url: "" # s3://BUCKET, gs://BUCKET or az://CONTAINER
  existingSecret: "" # whose keys are variables, such as AWS_ACCESS_KEY_ID, AWS_REGION and AWS_ENDPOINT
  image: docker.io/chrislusf/seaweedfs:4.18
  storage: {size: 20Gi, className: ""}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
