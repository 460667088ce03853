# Required: the image that you built from the Dockerfile and pushed, with its tag.
image: ""
imagePullSecrets: []

# A Secret with the keys `credentials` and `token.key`; see docs/access.md.
accessSecret: earshot-access
# A Secret of the type kubernetes.io/tls, for the name that clients dial.
tlsSecret: earshot-tls
# For mutual TLS: a Secret whose `ca.crt` signs the clients' certificates.
clientCaSecret: ""

pool:
  # The fewest, or with no autoscaling the number.
  replicas: 2
  # Changing it restarts the proxies.
  maxReplicas: 16
  # The CPU request, rounded up, is the number of tracing threads. There is no CPU limit, because
  # throttling stops every world for tens of milliseconds at a time.
  resources:
    requests: {cpu: 4, memory: 4Gi}
    limits: {memory: 4Gi}
  # More flags of `earshot serve`, without their dashes. These are cut to fit the memory above.
  settings:
    mesh-memory: 2GiB
    upload-memory: 512MiB
    request-memory: 256MiB
    data-quota: 8GiB
  nodeSelector: {}
  tolerations: []

autoscaling:
  enabled: true
  # Of the request. It leaves room for a lost replica's worlds.
  cpuPercent: 50

gpu:
  enabled: false
  # Required then: the image that was built with CUDA_IMAGE.
  image: ""
  runtimeClassName: ""

proxy:
  image: haproxy:3.0
  replicas: 2
  # For each proxy. A game server takes one, and so does a player that connects directly.
  maxConnections: 8000
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []

service:
  type: ClusterIP
  port: 7343
  annotations: {}

monitoring:
  # A ServiceMonitor and a PrometheusRule, which need the Prometheus Operator, and the dashboard in
  # a ConfigMap with the label `grafana_dashboard`.
  enabled: false
  # Those by which your Prometheus selects them.
  labels: {}
