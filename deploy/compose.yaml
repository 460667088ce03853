# Earshot, Prometheus and Grafana, each published on the host's loopback:
#
#   deploy/make-secrets deploy/secrets
#   docker compose -f deploy/compose.yaml up --build
name: earshot

services:
  earshot:
    build: ..
    environment:
      EARSHOT_LISTEN: 0.0.0.0:7343
      EARSHOT_METRICS: 0.0.0.0:9343
      EARSHOT_CREDENTIALS: /run/secrets/credentials
      EARSHOT_TOKEN_KEY: /run/secrets/token.key
      EARSHOT_TLS_CERT: /run/secrets/tls.crt
      EARSHOT_TLS_KEY: /run/secrets/tls.key
      EARSHOT_LOG_FORMAT: json
    secrets: [credentials, token.key, tls.crt, tls.key]
    ports:
      - 127.0.0.1:7343:7343
    volumes:
      - meshes:/var/lib/earshot
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./helm/earshot/files/alerts.yml:/etc/prometheus/alerts.yml:ro
      - metrics:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana.password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/earshot.json
    secrets: [grafana.password]
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/earshot.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/earshot.yml:ro
      - ./helm/earshot/files/dashboard.json:/etc/grafana/dashboards/earshot.json:ro
    restart: unless-stopped

secrets:
  credentials: {file: secrets/credentials}
  token.key: {file: secrets/token.key}
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}
  grafana.password: {file: secrets/grafana.password}

volumes:
  meshes:
  metrics:
