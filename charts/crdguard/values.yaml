# The policy, exactly as in a .crdguard.yaml file: mode, checks, budgets, strict and exemptions.
config:
  # enforce denies a CRD that has errors; warn admits it and shows them as warnings.
  mode: enforce

image:
  repository: crdguard
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicaCount: 2

webhook:
  # What happens to CRD writes while no replica answers. Fail can keep a new cluster from starting,
  # because network plugins write their CRDs before any pod can be reached.
  failurePolicy: Ignore
  # For the validating webhook. It bounds how many stored objects can be checked for one update.
  timeoutSeconds: 15
  # Private GKE clusters let the control plane reach this port.
  port: 10250
  # For control planes that cannot reach pod addresses. Needs another port: the kubelet has 10250.
  hostNetwork: false
  # ClientIP keeps each API server with one replica, whose two CRD webhooks then share their work.
  # None spreads a burst over all replicas.
  sessionAffinity: ClientIP
  # Only CRDs with matching labels are reviewed.
  objectSelector: {}
  # Show, beside the API server's refusal of a CRD, where the fault is and how to correct it.
  explainRefusals: true
  # How often the pods replace the secret URL path by which they know the API server.
  secretPathLifetime: 1h

mutations:
  namespace:
    # Fill empty namespace references in ClusterRoleBindings, APIServices and CRDs.
    enabled: true
    # Copy these keys from a Namespace to the new objects in it.
    inherit:
      labels: []
      annotations: []
      # For example: [ConfigMap, Deployment.apps]
      kinds: []
  changeCause:
    # Record who changed what in the rollout history of Deployments, StatefulSets and DaemonSets.
    enabled: true
    userNames: true
  # Left out of change-cause and inheritance, as is the release's own namespace.
  excludedNamespaces: [kube-system]

audit:
  # Review the installed CRDs in the background, and publish the result as metrics and Events.
  enabled: true

certificates:
  # Of the certificates that crdguard issues itself. They are renewed when a third of it is left.
  lifetime: 8760h
  certManager:
    # Let cert-manager issue the certificate and inject its CA.
    enabled: false
    # Empty means a CA of the release's own. For example: {kind: ClusterIssuer, name: internal}
    issuerRef: {}

rbac:
  create: true
  # The API groups whose objects crdguard may list. Empty means those of every installed CRD, through
  # a role that crdguard fills itself and that a ValidatingAdmissionPolicy limits.
  apiGroups: []

serviceAccount:
  create: true
  # Empty means the release's full name.
  name: ""
  annotations: {}

networkPolicy:
  # Let only these peers reach the webhook's port. For example: [{ipBlock: {cidr: 10.0.0.0/28}}]
  webhookFrom: []

health:
  port: 8081
metrics:
  port: 8080
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

podDisruptionBudget:
  # Takes effect from two replicas on.
  enabled: true
  maxUnavailable: 1

podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Empty means spreading the replicas over nodes where that is possible.
topologySpreadConstraints: []

nameOverride: ""
fullnameOverride: ""
commonLabels: {}
podLabels: {}
podAnnotations: {}
# More manifests to install with the release. They are rendered as templates.
extraObjects: []
