# For `promtool test rules`. Every rule fires for the server "bad", and none for "good", which is
# just short of each threshold.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="earshot", instance="bad"}', values: 0x30}
      - {series: 'up{job="earshot", instance="good"}', values: 1x30}
      - {series: 'process_start_time_seconds{job="earshot", instance="bad"}', values: 0+1x30}
      - {series: 'process_start_time_seconds{job="earshot", instance="good"}', values: 0x10 1x10 2x10}
      - {series: 'earshot_result_age_seconds_bucket{job="earshot", instance="bad", result="direct", le="0.1"}', values: 0+980x30}
      - {series: 'earshot_result_age_seconds_bucket{job="earshot", instance="good", result="direct", le="0.1"}', values: 0+995x30}
      - {series: 'earshot_result_age_seconds_bucket{job="earshot", instance="bad", result="direct", le="0.2"}', values: 0+1000x30}
      - {series: 'earshot_result_age_seconds_bucket{job="earshot", instance="good", result="direct", le="0.2"}', values: 0+1000x30}
      - {series: 'earshot_result_age_seconds_bucket{job="earshot", instance="bad", result="direct", le="+Inf"}', values: 0+1000x30}
      - {series: 'earshot_result_age_seconds_bucket{job="earshot", instance="good", result="direct", le="+Inf"}', values: 0+1000x30}
      - {series: 'earshot_update_seconds_count{job="earshot", instance="bad"}', values: 0+600x30}
      - {series: 'earshot_update_seconds_count{job="earshot", instance="good"}', values: 0+600x30}
      - {series: 'earshot_late_updates_total{job="earshot", instance="bad"}', values: 0+36x30}
      - {series: 'earshot_late_updates_total{job="earshot", instance="good"}', values: 0+24x30}
      - {series: 'earshot_failed_updates_total{job="earshot", instance="bad"}', values: 0x28 1 1}
      - {series: 'earshot_failed_updates_total{job="earshot", instance="good"}', values: 3x30}
      - {series: 'earshot_device_faults_total{job="earshot", instance="bad"}', values: 0x20 1x9}
      - {series: 'earshot_device_faults_total{job="earshot", instance="good"}', values: 3x30}
      - {series: 'earshot_tracing_threads{job="earshot", instance="bad"}', values: 4x30}
      - {series: 'earshot_tracing_threads{job="earshot", instance="good"}', values: 4x30}
      - {series: 'earshot_tracing_cpu_seconds_total{job="earshot", instance="bad"}', values: 0+216x30}
      - {series: 'earshot_tracing_cpu_seconds_total{job="earshot", instance="good"}', values: 0+192x30}
      - {series: 'earshot_compact_sources_total{job="earshot", instance="bad"}', values: 0+1000x30}
      - {series: 'earshot_compact_sources_total{job="earshot", instance="good"}', values: 0+1000x30}
      - {series: 'earshot_compact_sources_shed_total{job="earshot", instance="bad"}', values: 0+300x30}
      - {series: 'earshot_compact_sources_shed_total{job="earshot", instance="good"}', values: 0+200x30}
      - {series: 'earshot_packets_sent_total{job="earshot", instance="bad"}', values: 0+1000x30}
      - {series: 'earshot_packets_sent_total{job="earshot", instance="good"}', values: 0+1000x30}
      - {series: 'earshot_packets_superseded_total{job="earshot", instance="bad"}', values: 0+60x30}
      - {series: 'earshot_packets_superseded_total{job="earshot", instance="good"}', values: 0+40x30}
      - {series: 'earshot_refusals_total{job="earshot", instance="bad", code="RESOURCE_EXHAUSTED"}', values: 0x28 1 1}
      - {series: 'earshot_refusals_total{job="earshot", instance="good", code="RESOURCE_EXHAUSTED"}', values: 3x30}
      - {series: 'earshot_refusals_total{job="earshot", instance="bad", code="UNAUTHENTICATED"}', values: 0+12x30}
      - {series: 'earshot_refusals_total{job="earshot", instance="good", code="UNAUTHENTICATED"}', values: 0+3x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="EarshotDown", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotRestarting", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotDirectPathsOld", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotUpdatesLate", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotUpdatesFailing", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotGpuFault", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotSaturated", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotSourcesShed", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotReadersBehind", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotAtALimit", instance="bad"}', value: 1}
          - {labels: '{alertname="EarshotCredentialsRefused", instance="bad"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'up{job="another"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="EarshotAbsent"}', value: 1}
