{{- $mutations := .Values.mutations }}
{{- if or $mutations.namespace.enabled $mutations.changeCause.enabled .Values.webhook.explainRefusals }}
# None of these guards anything, so none may block a write during an outage.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "crdguard.webhookMetadata" (list . dict) | nindent 2 }}
webhooks:
  {{- if $mutations.namespace.enabled }}
  - name: namespace.crdguard.io
    {{- include "crdguard.webhook" (list . "/mutate-namespace") | nindent 4 }}
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [clusterrolebindings]
        operations: [CREATE, UPDATE]
        scope: Cluster
      - apiGroups: [apiregistration.k8s.io]
        apiVersions: [v1]
        resources: [apiservices]
        operations: [CREATE, UPDATE]
        scope: Cluster
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [CREATE, UPDATE]
        scope: Cluster
    matchConditions:
      - name: lacks-a-namespace
        expression: >-
          object.?subjects.orValue([]).exists(s, s.?kind.orValue('') == 'ServiceAccount' && s.?namespace.orValue('') == '') ||
          [object.?spec.?service, object.?spec.?conversion.?webhook.?clientConfig.?service].exists(s,
          s.hasValue() && s.value().?namespace.orValue('') == '')
  {{- end }}
  {{- if include "crdguard.inheritingKinds" . }}
  - name: inherit.crdguard.io
    {{- include "crdguard.webhook" (list . "/mutate-namespace") | nindent 4 }}
    {{- include "crdguard.namespaceSelector" . | nindent 4 }}
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    {{- $inherit := $mutations.namespace.inherit }}
    {{- $groups := list }}
    {{- range $inherit.kinds }}
    {{- $groups = append $groups (splitList "." . | rest | join ".") }}
    {{- end }}
    rules:
      - apiGroups: {{ uniq $groups | toJson }}
        apiVersions: ["*"]
        resources: ["*"]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: kind-inherits
        expression: >-
          request.kind.kind + (request.kind.group == '' ? '' : '.' + request.kind.group) in {{ toJson $inherit.kinds }}
      - name: lacks-a-key
        expression: >-
          {{- range $part := list "labels" "annotations" }}
          {{- with get $inherit $part }}
          {{ toJson . }}.exists(key, !object.metadata.?{{ $part }}[?key].hasValue() &&
          (oldObject == null || oldObject.metadata.?{{ $part }}[?key].hasValue())) ||
          {{- end }}
          {{- end }}
          false
  {{- end }}
  {{- if $mutations.changeCause.enabled }}
  - name: change-cause.crdguard.io
    {{- include "crdguard.webhook" (list . "/mutate-change-cause") | nindent 4 }}
    {{- include "crdguard.namespaceSelector" . | nindent 4 }}
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: may-change-the-history
        expression: >-
          oldObject == null || object.spec.?template != oldObject.spec.?template ||
          object.metadata.?annotations != oldObject.metadata.?annotations || object.spec.?paused != oldObject.spec.?paused
  {{- end }}
  {{- if .Values.webhook.explainRefusals }}
  # After the namespace webhook, which may correct what this one would warn of.
  - name: explain.crdguard.io
    {{- include "crdguard.webhook" (list . "/mutate-crds") | nindent 4 }}
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    {{- with .Values.webhook.objectSelector }}
    objectSelector: {{ toJson . }}
    {{- end }}
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [CREATE, UPDATE]
        scope: Cluster
  {{- end }}
{{- end }}
