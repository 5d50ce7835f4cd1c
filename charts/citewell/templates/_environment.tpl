{{/* Takes a variable's name, a Secret and its key. */}}
{{- define "citewell.fromSecret" -}}
- {name: {{ index . 0 }}, valueFrom: {secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}}}}
{{- end -}}

{{/* Takes a map. Kubernetes would read $(NAME) and $$ in a value. */}}
{{- define "citewell.variables" -}}
{{- range $name, $value := . }}
- {name: {{ $name | quote }}, value: {{ ternary $value (toJson $value) (kindIs "string" $value) | replace "$" "$$" | quote }}}
{{- end }}
{{- end -}}

{{/* Takes lists of variables as YAML, and the operator's map. A variable may be there only once, and theirs wins. */}}
{{- define "citewell.unlessIn" -}}
{{- range join "\n" (first .) | fromYamlArray }}
{{- if not (hasKey (last $) .name) }}
- {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "citewell.env.trust" -}}
{{- $bundle := ternary "/etc/ssl/certs/ca-certificates.crt" "/tmp/trusted.crt" (empty .Values.trustedCaConfigMap) -}}
- {name: SSL_CERT_FILE, value: {{ $bundle }}}
- {name: PGSSLROOTCERT, value: {{ $bundle }}}
{{- end -}}

{{/* For each server, what its users are told. */}}

{{- define "citewell.env.postgres" -}}
- {name: CITEWELL_MIGRATE, value: "false"}
{{ if .Values.postgres.bundled -}}
{{ include "citewell.fromSecret" (list "POSTGRES_PASSWORD" (include "citewell.secret" .) "postgres-password") }}
- name: CITEWELL_DATABASE_URL
  value: postgresql://citewell:$(POSTGRES_PASSWORD)@{{ include "citewell.fullname" . }}-postgres/citewell
{{- else -}}
{{ include "citewell.fromSecret" (list "CITEWELL_DATABASE_URL" .Values.postgres.existingSecret "url") }}
{{- end }}
{{- end -}}

{{- define "citewell.env.opensearch" -}}
- {name: CITEWELL_OPENSEARCH_INDEX, value: {{ .Values.opensearch.index | quote }}}
- {name: CITEWELL_OPENSEARCH_SHARDS, value: {{ .Values.opensearch.shards | quote }}}
{{ if .Values.opensearch.bundled -}}
- {name: CITEWELL_OPENSEARCH_URL, value: "http://{{ include "citewell.fullname" . }}-opensearch:9200"}
{{- else -}}
{{ include "citewell.fromSecret" (list "CITEWELL_OPENSEARCH_URL" .Values.opensearch.existingSecret "url") }}
{{- end }}
{{- end -}}

{{- define "citewell.env.nats" -}}
{{ if .Values.nats.bundled -}}
{{ include "citewell.fromSecret" (list "NATS_TOKEN" (include "citewell.secret" .) "nats-token") }}
- {name: CITEWELL_NATS_URL, value: "nats://$(NATS_TOKEN)@{{ include "citewell.fullname" . }}-nats:4222"}
{{- else -}}
{{ include "citewell.fromSecret" (list "CITEWELL_NATS_URL" .Values.nats.existingSecret "url") }}
{{- end }}
{{- end -}}

{{- define "citewell.env.temporal" -}}
- {name: CITEWELL_TEMPORAL_NAMESPACE, value: {{ .Values.temporal.namespace | quote }}}
{{ if .Values.temporal.bundled -}}
- {name: CITEWELL_TEMPORAL_ADDRESS, value: "{{ include "citewell.fullname" . }}-temporal:7233"}
{{- else -}}
- {name: CITEWELL_TEMPORAL_ADDRESS, value: {{ .Values.temporal.address | quote }}}
- {name: CITEWELL_TEMPORAL_TLS, value: {{ .Values.temporal.tls | quote }}}
{{- with .Values.temporal.existingSecret }}
{{ include "citewell.fromSecret" (list "CITEWELL_TEMPORAL_API_KEY" . "api-key") }}
{{- end }}
{{- if .Values.temporal.clientCertSecret }}
- {name: CITEWELL_TEMPORAL_CLIENT_CERT_DIR, value: /secrets/temporal}
{{- end }}
{{- end }}
{{- end -}}

{{- define "citewell.env.blobs" -}}
{{ if .Values.blobs.bundled -}}
- {name: CITEWELL_BLOB_URL, value: "s3://citewell"}
- {name: AWS_ENDPOINT, value: "http://{{ include "citewell.fullname" . }}-blobs:8333"}
- {name: AWS_ALLOW_HTTP, value: "true"}
- {name: AWS_REGION, value: us-east-1}
- {name: AWS_ACCESS_KEY_ID, value: citewell}
{{ include "citewell.fromSecret" (list "AWS_SECRET_ACCESS_KEY" (include "citewell.secret" .) "blobs-key") }}
{{- else -}}
- {name: CITEWELL_BLOB_URL, value: {{ .Values.blobs.url | quote }}}
{{- end }}
{{- end -}}

{{- define "citewell.env.smtp" -}}
- {name: CITEWELL_SMTP_FROM, value: {{ .Values.smtp.from | quote }}}
{{- with .Values.smtp.existingSecret }}
{{ include "citewell.fromSecret" (list "CITEWELL_SMTP_URL" . "url") }}
{{- end }}
{{- end -}}

{{/* Takes the root context and a deployment's name. Gives, as YAML, the plain settings that it alone has. */}}
{{- define "citewell.ownSettings" -}}
{{- $root := first . }}{{ $name := last . }}{{ $sandbox := $root.Values.sandbox -}}
{{- if eq $name "gateway" -}}
CITEWELL_HTTP_PORT: 8420
{{- else if eq $name "retrieval" -}}
CITEWELL_CONCURRENT_INGESTIONS: 0
CITEWELL_ENTAILMENT_MODEL: {{ $root.Values.entailment.model | quote }}
CITEWELL_ENTAILMENT_LANGUAGES: {{ join "," $root.Values.entailment.languages | quote }}
{{- else if and (eq $name "sandbox-broker") $sandbox.enabled -}}
CITEWELL_SANDBOX_BACKEND: kubernetes
CITEWELL_SANDBOX_NAMESPACE: {{ include "citewell.sandboxNamespace" $root | quote }}
CITEWELL_SANDBOX_IMAGE: {{ include "citewell.image" (list $root $sandbox.image) | quote }}
CITEWELL_SANDBOX_IMAGE_PULL_SECRETS: {{ toJson $sandbox.imagePullSecrets }}
CITEWELL_SANDBOX_RUNTIME_CLASS: {{ $sandbox.runtimeClass | quote }}
CITEWELL_SANDBOX_SESSIONS: {{ $sandbox.sessions }}
CITEWELL_SANDBOX_SPARES: {{ $sandbox.spares }}
CITEWELL_SANDBOX_CPU: {{ $sandbox.cpu | quote }}
CITEWELL_SANDBOX_MEMORY_MB: {{ $sandbox.memoryMb }}
{{- end -}}
{{- end -}}

{{- define "citewell.env.identityKeys" -}}
{{- $secret := include "citewell.secret" . }}{{ $keys := dict -}}
{{ include "citewell.fromSecret" (list "CITEWELL_MASTER_KEY" $secret "master-key") }}
- name: CITEWELL_OTHER_MASTER_KEYS
  valueFrom: {secretKeyRef: {name: {{ $secret | quote }}, key: other-master-keys, optional: true}}
{{ include "citewell.fromSecret" (list "ADMIN_KEY" $secret "admin-key") }}
- {name: CITEWELL_BOOTSTRAP_KEYS, value: '{"default": "$(ADMIN_KEY)"}'}
{{- range $service := list "gateway" "workflow" "agent" "retrieval" "sandbox-broker" }}
{{- $variable := printf "%s_KEY" ($service | upper | replace "-" "_") }}
{{- $_ := set $keys $service (printf "$(%s)" $variable) }}
{{ include "citewell.fromSecret" (list $variable $secret (printf "%s-key" $service)) }}
{{- end }}
- {name: CITEWELL_SERVICE_KEYS, value: {{ toJson $keys | quote }}}
{{- end -}}

{{/* Takes the root context, a deployment's name, its place in the topology and its values. */}}
{{- define "citewell.env" -}}
{{- $root := index . 0 }}{{ $name := index . 1 }}{{ $place := index . 2 }}{{ $own := index . 3 -}}
{{- $settings := dict
  "CITEWELL_GRPC_PORT" 8421
  "CITEWELL_PROBE_PORT" 8422
  "CITEWELL_DRAIN_SECONDS" $root.Values.drainSeconds
  "CITEWELL_LOG_LEVEL" $root.Values.logLevel
  "CITEWELL_PUBLIC_URL" (include "citewell.publicUrl" $root)
  "CITEWELL_EGRESS_ALLOW" (join "," $root.Values.egressAllow)
  "CITEWELL_WORKLOAD_IDENTITY_URLS" (join "," $root.Values.workloadIdentityUrls)
  "OTEL_METRICS_EXPORTER" "prometheus"
  "OTEL_EXPORTER_PROMETHEUS_HOST" "0.0.0.0"
-}}
{{- if $root.Values.internalTls.enabled }}{{ $_ := set $settings "CITEWELL_TLS_DIR" "/secrets/tls" }}{{ end -}}
{{- range $place.calls }}
{{- $_ := set $settings (printf "CITEWELL_%s_ADDRESS" (. | upper | replace "-" "_")) (printf "%s-%s:8421" (include "citewell.fullname" $root) .) }}
{{- end -}}
{{- $fixed := list (include "citewell.env.trust" $root) -}}
{{- if eq $name "identity" }}
{{- $fixed = append $fixed (include "citewell.env.identityKeys" $root) }}
{{- else }}
{{- $key := printf "%s-key" ($place.runs | default $name) }}
{{- $fixed = append $fixed (include "citewell.fromSecret" (list "CITEWELL_SERVICE_KEY" (include "citewell.secret" $root) $key)) }}
{{- end -}}
{{- range $place.uses }}{{ $fixed = append $fixed (include (printf "citewell.env.%s" .) $root) }}{{ end -}}
{{- include "citewell.unlessIn" (list $fixed $own.env) }}
{{- include "citewell.variables" (mergeOverwrite $settings (include "citewell.ownSettings" (list $root $name) | fromYaml) $own.env) }}
{{- end -}}
