{{- $name := include "crdguard.fullname" . }}
{{- $ports := list .Values.webhook.port .Values.health.port .Values.metrics.port | toStrings }}
{{- if ne (len (uniq $ports)) 3 }}
{{- fail "webhook.port, health.port and metrics.port must differ" }}
{{- end }}
{{- if and .Values.webhook.hostNetwork (has "10250" $ports) }}
{{- fail "webhook.hostNetwork needs a webhook.port other than 10250, which the kubelet listens on" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "crdguard.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      {{- include "crdguard.selectorLabels" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* On the host's network a new pod may need the ports of an old one. */}}
      maxSurge: {{ .Values.webhook.hostNetwork | default false | ternary 0 1 }}
      maxUnavailable: {{ .Values.webhook.hostNetwork | default false | ternary 1 0 }}
  template:
    metadata:
      labels:
        {{- merge (include "crdguard.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- /* A new pod does not start on a broken policy, so the rollout stalls where it is seen. */}}
        {{- merge (dict "checksum/policy" (include "crdguard.policy" . | sha256sum)) (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "crdguard.serviceAccount" . | quote }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- /* The shutdown delay, and then the longest that a review can take. */}}
      terminationGracePeriodSeconds: 40
      {{- if .Values.webhook.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "crdguard.selectorLabels" . | nindent 14 }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: webhook
          {{- with .Values.image }}
          image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - --config=/etc/crdguard/policy/policy.yaml
            - --listen=:{{ .Values.webhook.port }}
            - --health-listen=:{{ .Values.health.port }}
            - --metrics-listen=:{{ .Values.metrics.port }}
            - --shutdown-delay=5s
            - --namespace={{ .Release.Namespace }}
            - --lease={{ $name }}
            - --deployment={{ $name }}
            - --audit={{ .Values.audit.enabled }}
            - --webhook-configuration={{ $name }}
            {{- /* With --reuse-values, the defaults are those of the installed chart, which may lack this one. */}}
            - --secret-path-lifetime={{ .Values.webhook.secretPathLifetime | default "1h" }}
            {{- if include "crdguard.keepsCertificate" . }}
            - --service={{ $name }}
            - --cert-secret={{ $name }}-tls
            - --cert-lifetime={{ .Values.certificates.lifetime }}
            {{- else }}
            - --cert-dir=/etc/crdguard/tls
            {{- end }}
            {{- if include "crdguard.keepsReaderRole" . }}
            - --reader-role={{ $name }}-reader
            {{- end }}
            {{- if not .Values.mutations.changeCause.userNames }}
            - --change-cause-omit-users
            {{- end }}
            {{- with include "crdguard.inheritingKinds" . }}
            - --inherit-kinds={{ . }}
            {{- range $.Values.mutations.namespace.inherit.labels }}
            - --inherit-labels={{ . }}
            {{- end }}
            {{- range $.Values.mutations.namespace.inherit.annotations }}
            - --inherit-annotations={{ . }}
            {{- end }}
            {{- end }}
          env:
            - name: CRDGUARD_MEMORY_LIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
          ports:
            - name: webhook
              containerPort: {{ .Values.webhook.port }}
            - name: health
              containerPort: {{ .Values.health.port }}
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: policy
              mountPath: /etc/crdguard/policy
              readOnly: true
            {{- if not (include "crdguard.keepsCertificate" .) }}
            - name: tls
              mountPath: /etc/crdguard/tls
              readOnly: true
            {{- end }}
      volumes:
        - name: policy
          configMap:
            name: {{ $name }}-policy
        {{- if not (include "crdguard.keepsCertificate" .) }}
        - name: tls
          secret:
            secretName: {{ $name }}-issued-tls
        {{- end }}
