rule_files: [../*.rules.yml]
evaluation_interval: 1m

tests:
  - name: pages above 80% and 95%, per directory, and ends only well below
    interval: 1m
    input_series:
      - series: plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/a"}
        values: 0.79x4 0.81x4 0.96x4 0.94x4 0.78x9 0.76x9
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/b"}', values: 0.05x39}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="2", dir="/a"}', values: 0.80x39}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="3", dir="/a"}', values: 0.7x4 0.82 0.79x33}
    promql_expr_test:
      - expr: &pages count by (alertname, broker, dir) (ALERTS{severity="critical", alertstate="firing", broker!=""})
        eval_time: 4m
      - expr: *pages
        eval_time: 8m
        exp_samples: &high
          - {labels: '{alertname="KafkaDiskUsageHigh", broker="1", dir="/a"}', value: 1}
      - expr: *pages
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="KafkaDiskUsageHigh", broker="1", dir="/a"}', value: 1}
          - {labels: '{alertname="KafkaDiskAlmostFull", broker="1", dir="/a"}', value: 1}
      - {expr: *pages, eval_time: 29m, exp_samples: *high}
      - {expr: *pages, eval_time: 31m}
    alert_rule_test:
      - alertname: KafkaDiskUsageHigh
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: k, broker: "1", dir: /a}
            exp_annotations:
              summary: "/a on broker 1 of k has dropped to 76% full (limit: 80%)."
              description: >-
                /a on broker 1 of k is 76% full.
                Add space, move replicas, throttle the producer or cut retention. Check who would lose records before a cut.
                Run: plimsoll disk --exporter-url http://localhost:10308/ --cluster k
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskusagehigh
              status_url: http://localhost:10308/?cluster=k&broker=1&dir=%2Fa

  - name: gives one page for a pair and a sidecar, across a restart, and says what to do
    interval: 1m
    input_series:
      - series: plimsoll_log_dir_used_ratio{namespace="n", kafka_cluster="k", broker="1", dir="/a", pod="old"}
        values: 0.85x5 stale
      - series: plimsoll_log_dir_used_ratio{namespace="n", kafka_cluster="k", broker="1", dir="/a", pod="new"}
        values: _x12 0.85x8
      - series: plimsoll_log_dir_used_ratio{namespace="n", kafka_cluster="k", broker="1", dir="/a", pod="sidecar"}
        values: _x14 0.84x6
      - series: plimsoll_log_dir_full_in_seconds{namespace="n", kafka_cluster="k", broker="1", dir="/a", pod="new"}
        values: _x14 18000x6
      - series: plimsoll_log_dir_topic_size_bytes{namespace="n", kafka_cluster="k", broker="1", dir="/a", topic="clicks"}
        values: 2147483648x20
      - series: plimsoll_log_dir_topic_growth_bytes_per_second{namespace="n", kafka_cluster="k", broker="1", dir="/a", topic="clicks"}
        values: 0x20
      - series: plimsoll_log_dir_topic_growth_bytes_per_second{namespace="n", kafka_cluster="k", broker="1", dir="/a", topic="traces"}
        values: _x18 3145728x2
      - {series: 'plimsoll_topic_codec_info{namespace="n", kafka_cluster="k", topic="traces", codec="none"}', values: 1x20}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="KafkaDiskUsageHigh", alertstate="firing"}[16m]) > bool 15
        eval_time: 19m
        exp_samples:
          - labels: '{alertname="KafkaDiskUsageHigh", alertstate="firing", severity="critical", namespace="n", kafka_cluster="k", broker="1", dir="/a"}'
            value: 1
    alert_rule_test:
      - alertname: KafkaDiskUsageHigh
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", kafka_cluster: k, broker: "1", dir: /a}
            exp_annotations:
              summary: "/a on broker 1 of k is 85% full (limit: 80%)."
              description: >-
                /a on broker 1 of k is 85% full. Time until full: 5h 0 min.
                Fastest-growing topic: traces (3MiB/s, uncompressed). Largest topic: clicks (2GiB).
                Add space, move replicas, throttle the producer or cut retention. Check who would lose records before a cut.
                Run: plimsoll disk --exporter-url http://localhost:10308/ --cluster k
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskusagehigh
              status_url: http://localhost:10308/?cluster=k&broker=1&dir=%2Fa
      - alertname: KafkaDiskUsageHigh
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", kafka_cluster: k, broker: "1", dir: /a}
            exp_annotations:
              summary: "/a on broker 1 of k is 85% full (limit: 80%)."
              description: >-
                /a on broker 1 of k is 85% full. Time until full: 5h 0 min. Largest topic: clicks (2GiB).
                Add space, move replicas, throttle the producer or cut retention. Check who would lose records before a cut.
                Run: plimsoll disk --exporter-url http://localhost:10308/ --cluster k
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskusagehigh
              status_url: http://localhost:10308/?cluster=k&broker=1&dir=%2Fa

  - name: holds the pages of a dead broker, and ends those of a removed broker or directory
    interval: 1m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="k"}', values: 1x60}
      - {series: 'plimsoll_offline_partitions{kafka_cluster="k"}', values: 0x60}
      - {series: 'plimsoll_under_replicated_partitions{kafka_cluster="k"}', values: 0x4 9x24 0x30}
      # Broker 1 dies one reading after passing 80%, and stays in the replica lists.
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/a"}', values: 0.7x3 0.9 stale}
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="1"}', values: 1x4 0x55}
      # Broker 2 dies, and by 30m its replicas have been moved away.
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="2", dir="/a"}', values: 0.9x4 stale}
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="2"}', values: 1x4 0x15 stale}
      # Broker 3 loses /b, and is restarted without it.
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="3"}', values: 1x60}
      - {series: 'plimsoll_log_dir_online{kafka_cluster="k", broker="3", dir="/a"}', values: 1x60}
      - {series: 'plimsoll_log_dir_online{kafka_cluster="k", broker="3", dir="/b"}', values: 1x4 0x24 stale}
      # Broker 4 answers, but no longer about its disks.
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="4"}', values: 1x60}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="4", dir="/a"}', values: 0.9x4 stale}
      # Broker 5's directory fails and is repaired.
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="5"}', values: 1x60}
      - {series: 'plimsoll_log_dir_online{kafka_cluster="k", broker="5", dir="/a"}', values: 0x9 stale _x24 1x25}
      # In a cluster with only sidecars, nothing can vouch that a silent broker was removed.
      - {series: 'plimsoll_up{kafka_cluster="sidecars"}', values: 1x60}
      - {series: 'plimsoll_broker_up{kafka_cluster="sidecars", broker="7"}', values: 1x60}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="sidecars", broker="6", dir="/a"}', values: 0.9x4 stale}
    promql_expr_test:
      - expr: *pages
        eval_time: 29m
        exp_samples:
          - &dead {labels: '{alertname="KafkaDiskUsageHigh", broker="1", dir="/a"}', value: 1}
          - {labels: '{alertname="KafkaDiskUsageHigh", broker="2", dir="/a"}', value: 1}
          - {labels: '{alertname="KafkaLogDirOffline", broker="3", dir="/b"}', value: 1}
          - &silent {labels: '{alertname="KafkaDiskUsageHigh", broker="4", dir="/a"}', value: 1}
          - {labels: '{alertname="KafkaLogDirOffline", broker="5", dir="/a"}', value: 1}
          - &sidecar {labels: '{alertname="KafkaDiskUsageHigh", broker="6", dir="/a"}', value: 1}
      - {expr: *pages, eval_time: 45m, exp_samples: [*dead, *silent, *sidecar]}

  - name: pages on a near forecast, through restarts, but not on a burst that ends safely
    interval: 1m
    input_series:
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/within-an-hour"}', values: 0.3x60}
      # The forecast is missing once while pending and once while firing, as after restarts.
      - series: plimsoll_log_dir_full_in_seconds{kafka_cluster="k", broker="1", dir="/within-an-hour"}
        values: 3000x4 stale 3000x9 stale 3000x12 stale
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/crowded"}', values: 0.65x14 stale _x19 0.65x25}
      - {series: 'plimsoll_log_dir_full_in_seconds{kafka_cluster="k", broker="1", dir="/crowded"}', values: 9000x14 stale _x21 9000x23}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/fills"}', values: 0.7x14 1x45}
      - {series: 'plimsoll_log_dir_full_in_seconds{kafka_cluster="k", broker="1", dir="/fills"}', values: 900-60x14 stale}
      # Under half an hour is left, but only for two minutes.
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/spike"}', values: 0.3x60}
      - {series: 'plimsoll_log_dir_full_in_seconds{kafka_cluster="k", broker="1", dir="/spike"}', values: _x5 900x2 stale}
      # Five times the inflow for half an hour, on a disk that four hours of retention keep at 40%.
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/burst"}', values: 0.4+0.0067x30 0.601x29}
      - {series: 'plimsoll_log_dir_full_in_seconds{kafka_cluster="k", broker="1", dir="/burst"}', values: 5400-60x30 3600x2 stale}
      - {series: 'plimsoll_log_dir_steady_state_ratio{kafka_cluster="k", broker="1", dir="/burst"}', values: 2x33 0.4x26}
    promql_expr_test:
      - expr: &filling count by (dir) (ALERTS{alertname="KafkaDiskFillingUp", severity="critical", alertstate="firing"})
        eval_time: 2m
      - {expr: *filling, eval_time: 3m, exp_samples: [&fills {labels: '{dir="/fills"}', value: 1}]}
      - {expr: *filling, eval_time: 9m, exp_samples: [*fills]}
      - expr: count by (dir) (count_over_time(ALERTS{alertname="KafkaDiskFillingUp", severity="critical", alertstate="firing"}[20m]) >= 20)
        eval_time: 31m
        exp_samples:
          - {labels: '{dir="/within-an-hour"}', value: 1}
          - &crowded {labels: '{dir="/crowded"}', value: 1}
          - *fills
      - {expr: *filling, eval_time: 40m, exp_samples: [*crowded, *fills]}
      - expr: count_over_time(ALERTS{dir=~"/burst|/spike", alertstate="firing"}[2h])
        eval_time: 50m

  - name: holds a forecast's page for a quarter of an hour after partitions fall under their minimum
    interval: 1m
    input_series:
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/data"}', values: 0.5x50}
      - {series: 'plimsoll_log_dir_full_in_seconds{kafka_cluster="k", broker="1", dir="/data"}', values: 3000x14 stale}
      - {series: 'plimsoll_under_min_isr_partitions{kafka_cluster="k"}', values: 0x14 4x35}
    promql_expr_test:
      - {expr: *filling, eval_time: 28m, exp_samples: [{labels: '{dir="/data"}', value: 1}]}
      - {expr: *filling, eval_time: 34m}
