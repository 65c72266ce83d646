apiVersion: v1
kind: Service
metadata:
  {{- include "crdguard.metadata" (list . "") | nindent 2 }}
spec:
  sessionAffinity: {{ .Values.webhook.sessionAffinity | default "None" }}
  selector:
    {{- include "crdguard.selectorLabels" . | nindent 4 }}
  ports:
    - name: webhook
      port: 9443
      targetPort: webhook
    - name: metrics
      port: 8080
      targetPort: metrics
