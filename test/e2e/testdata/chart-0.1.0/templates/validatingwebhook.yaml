apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "crdguard.webhookMetadata" . | nindent 2 }}
webhooks:
  - name: crds.crdguard.io
    {{- include "crdguard.webhook" (list . "/validate-crds") | nindent 4 }}
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    {{- with .Values.webhook.objectSelector }}
    objectSelector: {{ toJson . }}
    {{- end }}
    rules:
      # Never the status: an outage would then keep new CRDs from being established.
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [CREATE, UPDATE, DELETE]
        scope: Cluster
