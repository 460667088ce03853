# docs/operations.md says what to do about each.
groups:
  - name: earshot
    rules:
      - alert: EarshotDown
        expr: up{job="earshot"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: EarshotAbsent
        expr: absent(up{job="earshot"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows of no Earshot server.

      - alert: EarshotRestarting
        expr: changes(process_start_time_seconds{job="earshot"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."

      - alert: EarshotDirectPathsOld
        expr: histogram_quantile(0.99, rate(earshot_result_age_seconds_bucket{result="direct"}[5m])) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "On {{ $labels.instance }}, over 1% of direct paths grow older than 100 ms."

      - alert: EarshotUpdatesLate
        expr: rate(earshot_late_updates_total[5m]) / rate(earshot_update_seconds_count[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, over 5% of updates miss their deadline."

      - alert: EarshotUpdatesFailing
        expr: increase(earshot_failed_updates_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "On {{ $labels.instance }}, updates give no packets."

      - alert: EarshotGpuFault
        expr: increase(earshot_device_faults_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, a world has moved from the GPU to the CPU."

      - alert: EarshotSaturated
        expr: rate(earshot_tracing_cpu_seconds_total[5m]) / earshot_tracing_threads > 0.85
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, the tracing threads are over 85% busy."

      - alert: EarshotSourcesShed
        expr: rate(earshot_compact_sources_shed_total[5m]) / rate(earshot_compact_sources_total[5m]) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, over 25% of audible sources do not fit the bit rate."

      - alert: EarshotReadersBehind
        expr: rate(earshot_packets_superseded_total[5m]) / rate(earshot_packets_sent_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, packets are dropped for slow readers."

      - alert: EarshotAtALimit
        expr: increase(earshot_refusals_total{code="RESOURCE_EXHAUSTED"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses work that is past a limit."

      - alert: EarshotCredentialsRefused
        expr: rate(earshot_refusals_total{code=~"UNAUTHENTICATED|PERMISSION_DENIED"}[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering {{ $labels.code }}."
