{{- if .Values.rbac.create }}
{{- $name := include "crdguard.fullname" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "crdguard.clusterMetadata" (list . "") | nindent 2 }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # To warn of a conversion webhook whose Service does not exist.
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  # To learn whether the writer of a CRD may be told about its objects.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- if include "crdguard.inheritingKinds" . }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  {{- end }}
  {{- if include "crdguard.keepsCertificate" . }}
  # To publish the secret path and the CA. A ValidatingAdmissionPolicy allows no other change.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  {{- else }}
  # To publish the secret path. A ValidatingAdmissionPolicy allows no other change.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
  {{- end }}
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, patch]
  {{- if include "crdguard.keepsReaderRole" . }}
  # RBAC cannot say "every custom resource", so crdguard names each in this role. A ValidatingAdmissionPolicy allows nothing else there.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ $name }}-reader]
    verbs: [get, update, escalate]
  {{- else }}
  - apiGroups: {{ toJson .Values.rbac.apiGroups }}
    resources: ["*"]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "crdguard.clusterMetadata" (list . "") | nindent 2 }}
{{ include "crdguard.binds" (list . "ClusterRole" "") }}
{{- if include "crdguard.keepsReaderRole" . }}
---
# crdguard writes the rules: list on each installed CRD.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "crdguard.clusterMetadata" (list . "-reader") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "crdguard.clusterMetadata" (list . "-reader") | nindent 2 }}
{{ include "crdguard.binds" (list . "ClusterRole" "-reader") }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "crdguard.metadata" (list . "") | nindent 2 }}
rules:
  # A create cannot be confined to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, update]
  # To publish no secret path while pods that do not know it still answer.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [{{ $name }}]
    verbs: [get]
  {{- if include "crdguard.keepsCertificate" . }}
  # With patch and create, a server-side apply can put back this one Secret.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-tls]
    verbs: [get, list, watch, update, patch, create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "crdguard.metadata" (list . "") | nindent 2 }}
{{ include "crdguard.binds" (list . "Role" "") }}
---
# For denials and the background audit. Kubernetes keeps the Events of cluster-scoped objects in the namespace "default".
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: default
  {{- include "crdguard.clusterMetadata" (list . "-events") | nindent 2 }}
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    {{- /* The background audit learns of a denied deletion from its Event. */}}
    verbs: [create{{ if .Values.audit.enabled }}, list, watch{{ end }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: default
  {{- include "crdguard.clusterMetadata" (list . "-events") | nindent 2 }}
{{ include "crdguard.binds" (list . "Role" "-events") }}
{{- end }}
