{{- $name := include "crdguard.fullname" . }}
{{- $issuer := .Values.certificates.certManager.issuerRef }}
{{- if include "crdguard.keepsCertificate" . }}
{{- if $issuer }}
{{- fail "certificates.certManager.issuerRef needs certificates.certManager.enabled" }}
{{- end }}
# The replicas fill this Secret. It is here so that it is removed with the rest.
apiVersion: v1
kind: Secret
metadata:
  {{- include "crdguard.metadata" (list . "-tls") | nindent 2 }}
type: Opaque
{{- else }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "crdguard.metadata" (list . "") | nindent 2 }}
spec:
  secretName: {{ $name }}-issued-tls
  dnsNames:
    - {{ $name }}.{{ .Release.Namespace }}.svc
  issuerRef:
    {{- $issuer | default (dict "name" (printf "%s-ca" $name)) | toYaml | nindent 4 }}
{{- if not $issuer }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "crdguard.metadata" (list . "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
# The CA outlives each serving certificate and keeps its key, so a pod whose mount lags is still trusted.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "crdguard.metadata" (list . "-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: crdguard CA
  duration: 87600h0m0s
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  secretName: {{ $name }}-ca
  issuerRef:
    name: {{ $name }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "crdguard.metadata" (list . "-ca") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
{{- end }}
{{- end }}
