# Every value of NTH's chart 0.27.6 at its default, except image.repository.
affinity: {}
awsAccessKeyID: null
awsEndpoint: ""
awsRegion: ""
awsSecretAccessKey: null
checkASGTagBeforeDraining: true
checkTagBeforeDraining: true
completeLifecycleActionDelaySeconds: -1
cordonOnly: false
customLabels: {}
daemonsetAffinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}]}]
daemonsetNodeSelector: {}
daemonsetPriorityClassName: system-node-critical
daemonsetTolerations: [{operator: Exists}]
deleteLocalData: true
deleteSqsMsgIfNodeNotFound: false
dnsConfig: {}
dnsPolicy: ""
dryRun: false
emitKubernetesEvents: false
enableASGLifecycleDraining: true
enableOutOfServiceTaint: false
enableProbesServer: false
enablePrometheusServer: false
enableRebalanceDraining: false
enableRebalanceMonitoring: false
enableScheduledEventDraining: true
enableSpotInterruptionDraining: true
enableSqsTerminationDraining: false
excludeFromLoadBalancers: false
extraEnv: []
fullnameOverride: ""
heartbeatInterval: -1
heartbeatUntil: -1
ignoreDaemonSets: true
image: {tag: "", pullPolicy: IfNotPresent, pullSecrets: []}
instanceMetadataURL: ""
jsonLogging: false
kubernetesEventsExtraAnnotations: ""
linuxAffinity: {}
linuxDnsPolicy: ClusterFirstWithHostNet
linuxNodeSelector: {}
linuxPodAnnotations: {}
linuxPodLabels: {}
linuxTolerations: []
logFormatVersion: 1
logLevel: info
managedAsgTag: aws-node-termination-handler/managed
managedTag: aws-node-termination-handler/managed
metadataTries: 3
nameOverride: ""
nodeSelector: {}
nodeTerminationGracePeriod: 120
podAnnotations: {}
podDisruptionBudget: {}
podLabels: {}
podMonitor: {create: false, namespace: null, labels: {}, interval: 30s, sampleLimit: 5000}
podSecurityContext: {fsGroup: 1000}
podTerminationGracePeriod: -1
priorityClassName: system-cluster-critical
probes: {httpGet: {path: /healthz, port: 8080}, initialDelaySeconds: 5, periodSeconds: 5}
procUptimeFile: /proc/uptime
prometheusServerPort: 9092
queueURL: ""
rbac: {create: true, pspEnabled: true}
replicas: 1
resources: {}
securityContext: {readOnlyRootFilesystem: true, runAsNonRoot: true, allowPrivilegeEscalation: false, runAsUser: 1000, runAsGroup: 1000}
serviceAccount: {create: true, name: null, annotations: {}}
serviceMonitor: {create: false, namespace: null, labels: {}, interval: 30s, sampleLimit: 5000}
sqsMsgVisibilityTimeoutSec: 20
strategy: {}
taintNode: false
targetNodeOs: linux
terminationGracePeriodSeconds: null
tolerations: []
topologySpreadConstraints: []
updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 25%}}
useHostNetwork: true
useProviderId: false
webhookHeaders: ""
webhookProxy: ""
webhookTemplate: ""
webhookTemplateConfigMapKey: ""
webhookTemplateConfigMapName: ""
webhookURL: ""
webhookURLSecretName: ""
windowsAffinity: {}
windowsDnsPolicy: ClusterFirst
windowsNodeSelector: {}
windowsPodAnnotations: {}
windowsPodLabels: {}
windowsTolerations: []
workers: 10
