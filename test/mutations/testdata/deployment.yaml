apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  labels: {app.kubernetes.io/name: shop, app.kubernetes.io/instance: shop}
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: shop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shop, app.kubernetes.io/instance: shop}
      annotations: {checksum/config: 9f86d081884c7d659a2feaa0c55ad015}
    spec:
      serviceAccountName: shop
      hostNetwork: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - {name: migrate, image: "registry.example.com:5000/migrate", args: [up]}
      containers:
        - name: app
          image: registry.example.com/shop:1
          args: [--listen=:8080, --log-format=json]
          ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
          env:
            - {name: MODE, value: production}
            - {name: EMPTY, value: ""}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
            - {name: PASSWORD, valueFrom: {secretKeyRef: {name: database, key: password}}}
          resources:
            requests: {cpu: 0.5, memory: 1024Mi}
            limits: {cpu: 2, memory: 1Gi}
          readinessProbe: {httpGet: {path: /ready, port: http}, initialDelaySeconds: 0}
          livenessProbe: {httpGet: {port: http}, periodSeconds: 20}
          startupProbe: {grpc: {port: 9090}}
          securityContext: {readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/shop, readOnly: true}
            - {name: scratch, mountPath: /tmp, readOnly: false}
        - name: proxy
          image: registry.example.com/proxy@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
          volumeMounts: [{name: identity, mountPath: /identity}]
      volumes:
        - {name: config, configMap: {name: shop}}
        - {name: keys, secret: {secretName: shop}}
        - {name: scratch, emptyDir: {}}
        - {name: logs, hostPath: {path: /var/log}}
        - {name: identity, projected: {sources: [{serviceAccountToken: {path: token}}]}}
        - name: cache
          ephemeral:
            volumeClaimTemplate:
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
