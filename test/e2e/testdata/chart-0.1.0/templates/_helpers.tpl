{{- define "crdguard.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "crdguard.fullname" -}}
{{- $name := include "crdguard.name" . }}
{{- $full := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $full | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "crdguard.selectorLabels" -}}
app.kubernetes.io/name: {{ include "crdguard.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "crdguard.labels" -}}
{{- $version := dict "app.kubernetes.io/version" (.Chart.AppVersion | replace "+" "_" | trunc 63 | trimAll "-_.") }}
{{- merge (include "crdguard.selectorLabels" . | fromYaml) (.Values.commonLabels | default dict) $version | toYaml }}
{{- end }}

{{- /* The metadata of a cluster-scoped object. Takes the root context and a suffix for the name. */}}
{{- define "crdguard.clusterMetadata" -}}
{{- $root := first . -}}
name: {{ include "crdguard.fullname" $root }}{{ last . }}
labels:
  {{- include "crdguard.labels" $root | nindent 2 }}
{{- end }}

{{- /* The same for an object in the release's namespace. */}}
{{- define "crdguard.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "crdguard.clusterMetadata" . }}
{{- end }}

{{- define "crdguard.serviceAccount" -}}
{{- if .Values.serviceAccount.create }}
{{- .Values.serviceAccount.name | default (include "crdguard.fullname" .) }}
{{- else }}
{{- required "serviceAccount.name is required when serviceAccount.create is false" .Values.serviceAccount.name }}
{{- end }}
{{- end }}

{{- /* Binds the role with a suffix to the ServiceAccount. Takes the root context, the role's kind and the suffix. */}}
{{- define "crdguard.binds" -}}
{{- $root := first . -}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ index . 1 }}
  name: {{ include "crdguard.fullname" $root }}{{ last . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "crdguard.serviceAccount" $root | quote }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end }}

{{- /* Not empty if crdguard fills the reader role itself. */}}
{{- define "crdguard.keepsReaderRole" -}}
{{ if and .Values.rbac.create (not .Values.rbac.apiGroups) }}true{{ end }}
{{- end }}

{{- /* Not empty if crdguard issues its certificate itself. */}}
{{- define "crdguard.keepsCertificate" -}}
{{ if not .Values.certificates.certManager.enabled }}true{{ end }}
{{- end }}

{{- /* The kinds that inherit from their Namespace, as the server's flag takes them. Empty if none does. */}}
{{- define "crdguard.inheritingKinds" -}}
{{- if .Values.mutations.namespace.enabled }}
{{- $inherit := .Values.mutations.namespace.inherit }}
{{- if ne (empty $inherit.kinds) (and (empty $inherit.labels) (empty $inherit.annotations)) }}
{{- fail "mutations.namespace.inherit needs both kinds and a key in labels or annotations" }}
{{- end }}
{{- if has "Secret" $inherit.kinds }}
{{- fail "mutations.namespace.inherit.kinds cannot hold Secret: the webhook would be sent their data" }}
{{- end }}
{{- join "," $inherit.kinds }}
{{- end }}
{{- end }}

{{- /* The policy file. YAML reads a bare off as false, so that is turned back. */}}
{{- define "crdguard.policy" -}}
{{- $policy := .Values.config | default dict | deepCopy }}
{{- range $check, $severity := $policy.checks }}
{{- $_ := set $policy.checks $check ($severity | default "off") }}
{{- end }}
{{- toYaml $policy }}
{{- end }}

{{- /* What all webhooks have in common. Takes the root context and the URL path. */}}
{{- define "crdguard.webhook" -}}
{{- $root := first . -}}
admissionReviewVersions: [v1]
sideEffects: None
{{- /* No caBundle, not even an empty one: Helm would then fight whoever fills it. */}}
clientConfig:
  service:
    namespace: {{ $root.Release.Namespace | quote }}
    name: {{ include "crdguard.fullname" $root }}
    port: 9443
    path: {{ last . }}
{{- end }}

{{- define "crdguard.webhookMetadata" -}}
{{ include "crdguard.clusterMetadata" (list . "") }}
{{- if .Values.certificates.certManager.enabled }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "crdguard.fullname" . }}
{{- end }}
{{- end }}

{{- define "crdguard.namespaceSelector" -}}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ append (.Values.mutations.excludedNamespaces | default list) .Release.Namespace | uniq | toJson }}
{{- end }}
