{{- if and (include "vacate.controller" .) (include "vacate.on" .Values.enablePrometheusServer) }}
apiVersion: v1
kind: Service
{{ include "vacate.metadata" (dict "root" . "component" "deployment") }}
spec:
  selector: {{- include "vacate.selector" (list . "deployment") | nindent 4 }}
  ports:
    - {name: http-metrics, protocol: TCP, port: {{ include "vacate.metricsPort" . }}, targetPort: http-metrics}
{{- end }}
