{{- if include "vacate.controller" . }}
{{- $selector := include "vacate.selector" (list . "deployment") | fromYaml }}
{{- $spread := list }}
{{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
  {{- /* A preference: with one zone left, a second replica there is better than none. */}}
  {{- $spread = append $spread (dict "topologyKey" . "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" $selector)) }}
{{- end }}
{{- $spec := dict
  "serviceAccountName" (include "vacate.account" .)
  "priorityClassName" .Values.priorityClassName
  "nodeSelector" .Values.nodeSelector
  "affinity" .Values.affinity
  "tolerations" .Values.tolerations
  "topologySpreadConstraints" (.Values.topologySpreadConstraints | default $spread) }}
apiVersion: apps/v1
kind: Deployment
{{ include "vacate.metadata" (dict "root" . "name" (include "vacate.suffixed" (list . "controller")) "component" "deployment") }}
spec:
  replicas: {{ int .Values.replicas }}
  {{- with .Values.strategy }}
  strategy: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- include "vacate.pod" (dict "root" . "selector" $selector "spec" $spec) | nindent 2 }}
{{- end }}
