{{- if .Values.rbac.create }}
{{- $writes := not (include "vacate.on" .Values.dryRun) }}
{{- $evicts := and $writes (not (include "vacate.on" .Values.cordonOnly)) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "vacate.metadata" (dict "root" . "clusterWide" true) }}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
  {{- if $writes }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  {{- end }}
  {{- if $evicts }}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  {{- end }}
  {{- if and $evicts (not (include "vacate.off" .Values.lastCall)) }}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  {{- end }}
  {{- if and $writes (not (include "vacate.off" .Values.emitKubernetesEvents)) }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "vacate.metadata" (dict "root" . "clusterWide" true) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "vacate.fullname" . | quote }}}
subjects:
  {{- range list (include "vacate.account" .) (include "vacate.agentAccount" .) | uniq }}
  - {kind: ServiceAccount, namespace: {{ quote $.Release.Namespace }}, name: {{ quote . }}}
  {{- end }}
{{- if and $writes (include "vacate.controller" .) }}
{{- $name := include "vacate.suffixed" (list . "leases") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "vacate.metadata" (dict "root" . "name" $name) }}
rules:
  {{- /* RBAC cannot limit create to a name. */}}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [vacate, vacate-standby], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "vacate.metadata" (dict "root" . "name" $name) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: {{ include "vacate.account" . | quote }}}
{{- end }}
{{- end }}
