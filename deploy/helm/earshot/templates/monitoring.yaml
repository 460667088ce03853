{{- if .Values.monitoring.enabled }}
{{- $labels := merge (include "earshot.labels" (list . "monitoring") | fromYaml) .Values.monitoring.labels }}
{{- range $component, $job := dict "pool" "earshot" "proxy" "earshot-proxy" }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $.Release.Name }}-{{ $component }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "earshot.labels" (list $ $component) | nindent 6 }}
  endpoints:
    - port: metrics
      interval: 15s
      # The rules and the dashboard go by this name.
      relabelings: [{action: replace, targetLabel: job, replacement: {{ $job }}}]
---
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "files/alerts.yml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  earshot.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
