{{- /* Three of crdguard's rights would each lead to every Secret. These policies cut them down to their purpose. */}}
{{- if .Values.rbac.create }}
{{- $name := include "crdguard.fullname" . }}
{{- $byCrdguard := printf "request.userInfo.username == 'system:serviceaccount:%s:%s'" .Release.Namespace (include "crdguard.serviceAccount" .) }}
{{- $policies := list }}
{{- if include "crdguard.keepsReaderRole" . }}
{{- $policies = append $policies "-reader" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "crdguard.clusterMetadata" (list . "-reader") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "crdguard.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [clusterroles]
        resourceNames: [{{ $name }}-reader]
        operations: [CREATE, UPDATE]
        scope: Cluster
  validations:
    - message: crdguard's reader role may hold only list, on named resources of API groups that have a dot in their name
      expression: >-
        !has(object.rules) || object.rules == null || object.rules.all(rule,
        rule.verbs == ['list'] && !has(rule.nonResourceURLs) &&
        rule.apiGroups.all(group, group.contains('.')) && !('*' in rule.resources))
    - message: crdguard's reader role may have no aggregation rule
      expression: "!has(object.aggregationRule)"
    - message: crdguard may not relabel its reader role, which could aggregate it into other roles
      expression: >-
        !({{ $byCrdguard }}) || object.metadata.?labels == oldObject.metadata.?labels
{{- end }}
{{- $policies = append $policies "-webhooks" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "crdguard.clusterMetadata" (list . "-webhooks") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "crdguard.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        resourceNames: [{{ $name }}]
        operations: [UPDATE]
        scope: Cluster
  matchConditions:
    - name: by-crdguard
      expression: {{ $byCrdguard }}
  variables:
    - name: new
      expression: dyn(object.?webhooks.orValue([]))
    - name: old
      expression: dyn(oldObject.?webhooks.orValue([]))
  validations:
    - message: crdguard may change nothing in its webhooks but {{ if include "crdguard.keepsCertificate" . }}caBundle and {{ end }}the secret path
      expression: >-
        variables.new.map(w, w.name) == variables.old.map(w, w.name) &&
        variables.new.all(w, variables.old.all(o, w.name != o.name ||
        {{- range list "rules" "failurePolicy" "matchPolicy" "matchConditions" "namespaceSelector" "objectSelector" "timeoutSeconds" "sideEffects" "admissionReviewVersions" "reinvocationPolicy" }}
        w.?{{ . }} == o.?{{ . }} &&
        {{- end }}
        {{- if not (include "crdguard.keepsCertificate" .) }}
        w.clientConfig.?caBundle == o.clientConfig.?caBundle &&
        {{- end }}
        {{- range list "url" "service.?namespace" "service.?name" "service.?port" }}
        w.clientConfig.?{{ . }} == o.clientConfig.?{{ . }} &&
        {{- end }}
        (w.clientConfig.?service.?path == o.clientConfig.?service.?path ||
        w.name == 'crds.crdguard.io' && w.clientConfig.?service.?path.orValue('').matches('^/validate-crds/[0-9a-f]{32}$'))))
    - message: crdguard may not change the metadata of its webhook configurations
      expression: >-
        {{- range list "labels" "annotations" "ownerReferences" }}
        dyn(object.metadata).?{{ . }} == dyn(oldObject.metadata).?{{ . }} &&
        {{- end }}
        dyn(object.metadata).?finalizers == dyn(oldObject.metadata).?finalizers
{{- if include "crdguard.keepsCertificate" . }}
{{- $policies = append $policies "-secret" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "crdguard.clusterMetadata" (list . "-secret") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "crdguard.matchDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        resourceNames: [{{ $name }}-tls]
        operations: [CREATE]
        scope: Namespaced
  matchConditions:
    - name: by-crdguard
      expression: {{ $byCrdguard }}
  validations:
    - message: crdguard's Secret must be Opaque, or Kubernetes could fill it with another account's token
      expression: object.type == 'Opaque'
{{- end }}
{{- range $policies }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "crdguard.clusterMetadata" (list $ .) | nindent 2 }}
spec:
  policyName: {{ $name }}{{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
