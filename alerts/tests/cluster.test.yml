rule_files: [../*.rules.yml]
evaluation_interval: 1m

tests:
  - name: reports a lasting outage once for a pair, ends on recovery, and ignores a broker's restart
    interval: 1m
    input_series:
      - {series: 'plimsoll_offline_partitions{kafka_cluster="outage", pod="a"}', values: 3x14 0x15}
      - {series: 'plimsoll_offline_partitions{kafka_cluster="outage", pod="b"}', values: 3x4 stale}
      - {series: 'plimsoll_under_min_isr_partitions{kafka_cluster="outage", pod="a"}', values: 5x14 0x15}
      - {series: 'plimsoll_under_replicated_partitions{kafka_cluster="outage", pod="a"}', values: 9x11 stale _ 9 0x15}
      - {series: 'plimsoll_broker_up{kafka_cluster="outage", broker="2", pod="a"}', values: 0x11 stale _ 0 1x15}
      - {series: 'plimsoll_up{kafka_cluster="restart"}', values: 1x30}
      - {series: 'plimsoll_offline_partitions{kafka_cluster="restart"}', values: 0 1 0x28}
      # The exporter goes down with the same node, just after seeing the dip.
      - {series: 'plimsoll_under_min_isr_partitions{kafka_cluster="restart"}', values: 0 4 stale _x3 0x24}
      - {series: 'plimsoll_under_replicated_partitions{kafka_cluster="restart"}', values: 0 9x6 0x22}
      - {series: 'plimsoll_broker_up{kafka_cluster="restart", broker="2"}', values: 1 0x3 1x25}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="restart", broker="2", dir="/a"}', values: 0.1x30}
    promql_expr_test:
      - expr: &firing count by (alertname, severity, kafka_cluster) (ALERTS{alertstate="firing"})
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="KafkaPartitionsOffline", severity="critical", kafka_cluster="outage"}', value: 1}
          - {labels: '{alertname="KafkaUnderMinIsr", severity="critical", kafka_cluster="outage"}', value: 1}
          - {labels: '{alertname="KafkaBrokerDown", severity="warning", kafka_cluster="outage"}', value: 1}
          - {labels: '{alertname="KafkaUnderReplicated", severity="warning", kafka_cluster="outage"}', value: 1}
      - {expr: 'ALERTS{severity="critical"}', eval_time: 16m}
      - {expr: *firing, eval_time: 27m}
      - {expr: 'count_over_time(ALERTS{alertstate="firing", kafka_cluster="restart"}[1h])', eval_time: 27m}
    alert_rule_test:
      - alertname: KafkaPartitionsOffline
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: outage}
            exp_annotations:
              summary: 3 partitions of outage have no leader, and can be neither written nor read.
              description: Broker 2 does not answer. Bring back the brokers or disks that hold these partitions.
              runbook_url: &offline https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkapartitionsoffline
      - alertname: KafkaPartitionsOffline
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: outage}
            exp_annotations:
              summary: All partitions of outage have a leader again.
              description: This alert ends by itself.
              runbook_url: *offline

  - name: names the lost brokers, but none that another exporter reaches
    interval: 1m
    input_series:
      - {series: 'plimsoll_under_min_isr_partitions{kafka_cluster="k"}', values: 5x9}
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="1", pod="a"}', values: 0x9}
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="1", pod="b"}', values: 1x9}
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="3", pod="a"}', values: 0x4 1x4}
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="2", pod="a"}', values: 0x4 1x4}
      - {series: 'plimsoll_broker_up{kafka_cluster="other", broker="4", pod="a"}', values: 0x9}
    alert_rule_test:
      - alertname: KafkaUnderMinIsr
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: k}
            exp_annotations:
              summary: &summary 5 partitions of k are under min.insync.replicas, and refuse producers with acks=all.
              description: >-
                Broker 2 does not answer. Broker 3 does not answer.
                Stop any rolling restart and bring back the missing brokers.
              runbook_url: &runbook https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaunderminisr
      - alertname: KafkaUnderMinIsr
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: k}
            exp_annotations:
              summary: *summary
              description: >-
                Stop any rolling restart and bring back the missing brokers.
              runbook_url: *runbook
