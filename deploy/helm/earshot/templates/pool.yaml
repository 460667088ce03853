{{- $pool := list . "pool" }}
{{- $name := printf "%s-pool" .Release.Name }}
{{- if gt (int .Values.pool.replicas) (int .Values.pool.maxReplicas) }}
{{- fail "pool.replicas is more than pool.maxReplicas" }}
{{- end }}
{{- $resources := deepCopy .Values.pool.resources }}
{{- if .Values.gpu.enabled }}
{{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" 1)) }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "earshot.labels" $pool | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ int .Values.pool.replicas }}
  {{- end }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  # In an update, lets the last replica's worlds settle before the next one stops.
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "earshot.labels" $pool | nindent 6 }}
  template:
    metadata:
      labels: {{- include "earshot.labels" $pool | nindent 8 }}
    spec:
      {{- include "earshot.podSettings" $pool | nindent 6 }}
      {{- if and .Values.gpu.enabled .Values.gpu.runtimeClassName }}
      runtimeClassName: {{ quote .Values.gpu.runtimeClassName }}
      {{- end }}
      containers:
        - name: earshot
          {{- if .Values.gpu.enabled }}
          image: {{ required "set gpu.image to an image built with CUDA_IMAGE" .Values.gpu.image | quote }}
          {{- else }}
          image: {{ required "set image to an image built from the Dockerfile" .Values.image | quote }}
          {{- end }}
          args:
            - serve
            {{- if .Values.gpu.enabled }}
            - --backend=cuda
            {{- end }}
          env:
            - {name: EARSHOT_LISTEN, value: "0.0.0.0:7343"}
            - {name: EARSHOT_METRICS, value: "0.0.0.0:9343"}
            - {name: EARSHOT_TLS_PROXY, value: "true"}
            - {name: EARSHOT_CREDENTIALS, value: /etc/earshot/credentials}
            - {name: EARSHOT_TOKEN_KEY, value: /etc/earshot/token.key}
            - {name: EARSHOT_DATA, value: /var/lib/earshot}
            - {name: EARSHOT_LOG_FORMAT, value: json}
            {{- range $flag, $value := .Values.pool.settings }}
            - name: EARSHOT_{{ $flag | upper | replace "-" "_" }}
              value: {{ toJson $value | trimAll "\"" | quote }}
            {{- end }}
            - name: EARSHOT_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          ports:
            - {name: grpc, containerPort: 7343}
            - {name: metrics, containerPort: 9343}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 3
          resources: {{ toJson $resources }}
          {{- include "earshot.containerSecurity" $pool | nindent 10 }}
          volumeMounts:
            - {name: access, mountPath: /etc/earshot, readOnly: true}
            - {name: meshes, mountPath: /var/lib/earshot}
      volumes:
        - name: access
          secret: {secretName: {{ quote .Values.accessSecret }}, defaultMode: 288} # 0440
        # Game servers upload again whatever a new pod lacks.
        - name: meshes
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "earshot.labels" $pool | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "earshot.labels" $pool | nindent 4 }}
  ports:
    - {name: metrics, port: 9343}
{{- range until (int .Values.pool.maxReplicas) }}
---
# Each place in the pool has a fixed address, so no proxy waits for DNS or holds a stale answer.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ . }}
  labels: {{- include "earshot.labels" (list $ "place") | nindent 4 }}
spec:
  publishNotReadyAddresses: true # The proxies check for themselves.
  selector:
    statefulset.kubernetes.io/pod-name: {{ $name }}-{{ . }}
  ports:
    - {name: grpc, port: 7343}
    - {name: metrics, port: 9343}
{{- end }}
---
# The proxies end TLS, so only they may reach the plain port behind them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "earshot.labels" $pool | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "earshot.labels" $pool | nindent 6 }}
  ingress:
    - ports: [{port: 9343}]
    - ports: [{port: 7343}]
      from:
        - podSelector:
            matchLabels: {{- include "earshot.labels" (list . "proxy") | nindent 14 }}
---
{{ include "earshot.disruptionBudget" $pool }}
{{- if .Values.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- include "earshot.labels" $pool | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ $name }}}
  minReplicas: {{ int .Values.pool.replicas }}
  maxReplicas: {{ int .Values.pool.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ int .Values.autoscaling.cpuPercent }}}
  behavior:
    # A replica that goes makes its worlds start again elsewhere.
    scaleDown:
      stabilizationWindowSeconds: 1800
      policies: [{type: Pods, value: 1, periodSeconds: 600}]
{{- end }}
