apiVersion: 1
providers:
  - name: earshot
    type: file
    options: {path: /etc/grafana/dashboards}
