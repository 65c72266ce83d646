apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "crdguard.metadata" (list . "-policy") | nindent 2 }}
data:
  policy.yaml: |
    {{- include "crdguard.policy" . | nindent 4 }}
