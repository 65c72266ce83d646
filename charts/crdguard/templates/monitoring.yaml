{{- $name := include "crdguard.fullname" . }}
{{- $labels := include "crdguard.labels" . | fromYaml }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ $name }}
  labels:
    {{- merge (dict) (.Values.serviceMonitor.labels | default dict) $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "crdguard.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval | default "30s" }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $ours := printf "job=%q, namespace=%q" $name .Release.Namespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ $name }}
  labels:
    {{- merge (dict) (.Values.prometheusRule.labels | default dict) $labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: crdguard
      rules:
        - alert: CrdguardDown
          expr: absent(up{ {{- $ours -}} } == 1)
          for: 5m
          labels:
            severity: {{ eq .Values.webhook.failurePolicy "Fail" | ternary "critical" "warning" }}
          annotations:
            summary: No crdguard replica is up, so CRD writes {{ eq .Values.webhook.failurePolicy "Fail" | ternary "fail" "pass unreviewed" }}.
        - alert: CrdguardInstalledCRDHasErrors
          expr: max by (crd, check) (crdguard_audit_findings{ {{- $ours }}, severity="error"}) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: {{ `The installed CRD {{ $labels.crd }} fails the check {{ $labels.check }}.` }}
        - alert: CrdguardPolicyBroken
          expr: min(crdguard_policy_valid{ {{- $ours -}} }) == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The policy file is broken. Running replicas keep the previous policy, and new ones cannot start.
        - alert: CrdguardCertificateExpiring
          expr: min(crdguard_certificate_expiry_timestamp_seconds{ {{- $ours -}} } > 0) - time() < 7 * 86400
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: The webhook's certificate expires within a week and has not been renewed.
        - alert: CrdguardSecretPathMissing
          expr: max(crdguard_secret_path_published{ {{- $ours -}} }) == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: crdguard cannot keep a secret path in its webhook configuration, and reads no stored objects without one.
        - alert: CrdguardOverloaded
          expr: sum(rate(crdguard_evaluations_total{ {{- $ours }}, decision="busy"}[5m])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: crdguard keeps asking clients to retry their CRD writes. Give it more CPU or replicas.
        - alert: CrdguardCrashed
          expr: sum(increase(crdguard_crashes_total{ {{- $ours -}} }[1h])) > 0
          labels:
            severity: warning
          annotations:
            summary: A check crashed, so a CRD was not fully reviewed. The log has the stack.
{{- end }}
