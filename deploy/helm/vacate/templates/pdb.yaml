{{- if and (include "vacate.controller" .) .Values.podDisruptionBudget (gt (int .Values.replicas) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "vacate.metadata" (dict "root" . "component" "deployment") }}
spec:
  selector:
    matchLabels: {{- include "vacate.selector" (list . "deployment") | nindent 6 }}
  {{- toYaml .Values.podDisruptionBudget | nindent 2 }}
{{- end }}
