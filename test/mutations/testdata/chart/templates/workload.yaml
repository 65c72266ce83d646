apiVersion: apps/v1
kind: {{ .Values.kind }}
metadata:
  name: shop
  {{- with .Values.cause }}
  annotations:
    kubernetes.io/change-cause: {{ . }}
  {{- end }}
spec:
  revisionHistoryLimit: 50
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: app
          image: {{ .Values.image }}
          env:
            - {name: PASSWORD, value: {{ .Values.password }}}
