{{/* Conditions: each gives "true" or nothing. The binary also takes a boolean that is spelt as text. */}}

{{- define "vacate.on" -}}
{{- if has (toString .) (list "1" "t" "T" "true" "True" "TRUE") }}true{{ end -}}
{{- end -}}

{{/* Null is neither on nor off. */}}
{{- define "vacate.off" -}}
{{- if has (toString .) (list "0" "f" "F" "false" "False" "FALSE") }}true{{ end -}}
{{- end -}}

{{/* For a duration. Null is not zero. */}}
{{- define "vacate.zero" -}}
{{- if regexMatch "^[0.][0.msh]*$" (toString .) }}true{{ end -}}
{{- end -}}

{{- define "vacate.controller" -}}
{{- include "vacate.on" .Values.enableSqsTerminationDraining -}}
{{- end -}}

{{- define "vacate.both" -}}
{{- and (include "vacate.controller" .) (include "vacate.on" .Values.enableAgents) -}}
{{- end -}}

{{- define "vacate.agents" -}}
{{- if or (not (include "vacate.controller" .)) (include "vacate.both" .) }}true{{ end -}}
{{- end -}}
