{{- with .Values.prometheusRule }}
{{- if .create }}
{{- $rules := $.Files.Get "monitoring/alerts.yaml" | fromYaml }}
{{- range (first $rules.groups).rules }}
{{- $_ := set .annotations "runbook_url" (replace "docs/runbook.md" $.Values.prometheusRule.runbookURL .annotations.runbook_url) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "vacate.metadata" (dict "root" $ "namespace" .namespace "labels" .labels) }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
{{- end }}
{{- with .Values.dashboard }}
{{- if .create }}
---
apiVersion: v1
kind: ConfigMap
{{ include "vacate.metadata" (dict "root" $ "name" (include "vacate.suffixed" (list $ "dashboard")) "namespace" .namespace "labels" .labels) }}
data:
  vacate.json: {{ $.Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
{{- end }}
