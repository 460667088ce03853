scrape_configs:
  - job_name: earshot
    scrape_interval: 5s
    static_configs:
      - targets: [earshot:9343]
