apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "crdguard.webhookMetadata" (list . (dict "crdguard.io/secret-path" "crds.crdguard.io")) | nindent 2 }}
webhooks:
  - name: crds.crdguard.io
    {{- include "crdguard.webhook" (list . (include "crdguard.validatingPath" .)) | nindent 4 }}
    # A denial that is no dry run leaves an Event.
    sideEffects: NoneOnDryRun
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
