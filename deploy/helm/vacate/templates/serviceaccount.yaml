{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "vacate.metadata" (dict "root" . "name" (include "vacate.account" .)) }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if ne (include "vacate.agentAccount" .) (include "vacate.account" .) }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "vacate.metadata" (dict "root" . "name" (include "vacate.agentAccount" .)) }}
{{- end }}
{{- end }}
