{{- with .Values.networkPolicy.webhookFrom }}
{{- if $.Values.webhook.hostNetwork }}
{{- fail "networkPolicy.webhookFrom has no effect with webhook.hostNetwork" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "crdguard.metadata" (list $ "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "crdguard.selectorLabels" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: webhook
      from:
        {{- toYaml . | nindent 8 }}
    - ports:
        - port: health
        - port: metrics
{{- end }}
