# Earshot with a Prometheus that scrapes it: docker compose -f deploy/compose.yaml up --build
#
# Neither has credentials, so their ports are published on the host's loopback only.
name: earshot

services:
  earshot:
    build: ..
    command:
      - serve
      - --listen=0.0.0.0:7343
      - --metrics=0.0.0.0:9343
      - --trusted-network
      - --data=/var/lib/earshot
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
    restart: unless-stopped

volumes:
  meshes:
