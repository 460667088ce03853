{{/* Each takes a list: the root context, and "pool" or "proxy". */}}

{{- define "earshot.labels" -}}
app.kubernetes.io/name: earshot
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "earshot.podSettings" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson (get $values (last .)).nodeSelector }}
tolerations: {{ toJson (get $values (last .)).tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "earshot.labels" . | nindent 8 }}
{{- end }}

{{- define "earshot.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "earshot.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ (first .).Release.Name }}-{{ last . }}
  labels: {{- include "earshot.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "earshot.labels" . | nindent 6 }}
{{- end }}
