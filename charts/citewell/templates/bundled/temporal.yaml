{{- define "citewell.temporal" -}}
env:
  - {name: DB, value: postgres12}
  - {name: DB_PORT, value: "5432"}
  - {name: POSTGRES_SEEDS, value: {{ include "citewell.fullname" . }}-postgres}
  - {name: POSTGRES_USER, value: citewell}
  {{- include "citewell.fromSecret" (list "POSTGRES_PWD" (include "citewell.secret" .) "postgres-password") | nindent 2 }}
  - {name: BIND_ON_IP, value: 0.0.0.0}
  - {name: TEMPORAL_BROADCAST_ADDRESS, value: 127.0.0.1} # its parts are all in this pod
  - {name: DYNAMIC_CONFIG_FILE_PATH, value: /settings/dynamic.yaml}
volumeMounts: [{name: settings, mountPath: /settings}]
{{- end -}}

{{- define "citewell.temporalTools" -}}
image: {{ .Values.temporal.toolsImage | quote }}
command: [sh, -ec]
resources:
  requests: {cpu: 10m, memory: 32Mi}
securityContext: {{- include "citewell.restrictedContainer" . | nindent 2 }}
{{- end -}}

{{- define "citewell.temporalSchema" -}}
volumes: [{name: settings, configMap: {name: {{ include "citewell.fullname" . }}-temporal}}]
initContainers:
  - name: schema
    {{- include "citewell.temporalTools" . | nindent 4 }}
    args:
      - |
        tool() { temporal-sql-tool --plugin postgres12 --ep {{ include "citewell.fullname" . }}-postgres -p 5432 -u citewell --db "$@"; }
        set_up() {
          until tool "$1" create; do sleep 3; done
          tool "$1" setup-schema -v 0.0
          tool "$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$2/versioned"
        }
        set_up temporal temporal
        set_up temporal_visibility visibility
    env: {{- include "citewell.fromSecret" (list "SQL_PASSWORD" (include "citewell.secret" .) "postgres-password") | nindent 6 }}
{{- end -}}

{{- define "citewell.temporalNamespace" -}}
- name: namespace
  {{- include "citewell.temporalTools" . | nindent 2 }}
  args:
    - |
      until temporal operator namespace describe || temporal operator namespace create --retention 72h; do sleep 3; done
      trap exit TERM
      while sleep 1; do :; done
  env:
    - {name: TEMPORAL_ADDRESS, value: "127.0.0.1:7233"}
    - {name: TEMPORAL_NAMESPACE, value: {{ .Values.temporal.namespace | quote }}}
{{- end -}}

{{- if .Values.temporal.bundled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "citewell.metadata" (list . "temporal") | nindent 2 }}
data:
  dynamic.yaml: |
    system.enableActivityEagerExecution: [{value: true}]
    matching.autoEnableV2: [{value: true}] # honours the keys by which workspaces share ingestion
    matching.numTaskqueueReadPartitions: [{value: 1}]
    matching.numTaskqueueWritePartitions: [{value: 1}]
---
{{- include "citewell.server" (list . (dict
  "name" "temporal" "user" 1000 "port" 7233 "container" (include "citewell.temporal" .)
  "more" (include "citewell.temporalSchema" .) "sidecars" (include "citewell.temporalNamespace" .)
)) }}
{{- end }}
