{{- range list
  (dict "kind" "ServiceMonitor" "values" .Values.serviceMonitor "when" "vacate.controller" "component" "deployment" "field" "endpoints")
  (dict "kind" "PodMonitor" "values" .Values.podMonitor "when" "vacate.agents" "component" "daemonset" "field" "podMetricsEndpoints") }}
{{- if and .values.create (include .when $) (include "vacate.on" $.Values.enablePrometheusServer) }}
---
apiVersion: monitoring.coreos.com/v1
kind: {{ .kind }}
{{ include "vacate.metadata" (dict "root" $ "namespace" .values.namespace "labels" .values.labels "component" .component) }}
spec:
  jobLabel: app.kubernetes.io/name
  namespaceSelector:
    matchNames: [{{ quote $.Release.Namespace }}]
  selector:
    matchLabels: {{- include "vacate.selector" (list $ .component) | nindent 6 }}
  {{- with .values.sampleLimit }}
  sampleLimit: {{ int . }}
  {{- end }}
  {{ .field }}:
    - port: http-metrics
      path: /metrics
      {{- with .values.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
{{- end }}
