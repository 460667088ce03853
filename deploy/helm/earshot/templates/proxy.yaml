{{- $proxy := list . "proxy" }}
{{- $name := printf "%s-proxy" .Release.Name }}
{{- $config := tpl (.Files.Get "files/haproxy.cfg") . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "earshot.labels" $proxy | nindent 4 }}
data:
  haproxy.cfg: | {{- nindent 4 $config }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "earshot.labels" $proxy | nindent 4 }}
spec:
  replicas: {{ int .Values.proxy.replicas }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "earshot.labels" $proxy | nindent 6 }}
  template:
    metadata:
      labels: {{- include "earshot.labels" $proxy | nindent 8 }}
      annotations:
        checksum/config: {{ sha256sum $config | quote }}
    spec:
      {{- include "earshot.podSettings" $proxy | nindent 6 }}
      containers:
        - name: haproxy
          image: {{ quote .Values.proxy.image }}
          command: [haproxy, -W, -db, -f, /etc/haproxy/haproxy.cfg]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: grpc, containerPort: 7343}
            - {name: peers, containerPort: 7344}
            - {name: metrics, containerPort: 9343}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            # Time to check each replica, and to learn from a peer where the worlds are.
            initialDelaySeconds: 5
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 3
          resources: {{ toJson .Values.proxy.resources }}
          {{- include "earshot.containerSecurity" $proxy | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/haproxy, readOnly: true}
      volumes:
        - name: config
          projected:
            defaultMode: 288 # 0440
            sources:
              - configMap: {name: {{ $name }}}
              - secret:
                  name: {{ quote .Values.tlsSecret }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
              {{- with .Values.clientCaSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: ca.crt, path: ca.crt}]
              {{- end }}
---
# What clients dial.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "earshot.labels" $proxy | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "earshot.labels" $proxy | nindent 4 }}
  ports:
    - {name: grpc, port: {{ int .Values.service.port }}, targetPort: grpc}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "earshot.labels" $proxy | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "earshot.labels" $proxy | nindent 4 }}
  ports:
    - {name: metrics, port: 9343}
{{- range until (int .Values.proxy.replicas) }}
---
# HAProxy looks up its peers only at its start, so each needs a fixed address.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ . }}
  labels: {{- include "earshot.labels" (list $ "place") | nindent 4 }}
spec:
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: {{ $name }}-{{ . }}
  ports:
    - {name: peers, port: 7344}
{{- end }}
---
# The peers' protocol has no credentials, and carries world ids.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "earshot.labels" $proxy | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "earshot.labels" $proxy | nindent 6 }}
  ingress:
    - ports: [{port: 7343}, {port: 9343}]
    - ports: [{port: 7344}]
      from:
        - podSelector:
            matchLabels: {{- include "earshot.labels" $proxy | nindent 14 }}
---
{{ include "earshot.disruptionBudget" $proxy }}
