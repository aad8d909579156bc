rule_files: [../probe.rules.yml]
evaluation_interval: 1m

tests:
  - name: reports a failing broker once for a pair, and not a restart, a removed broker or one exporter's trouble
    interval: 1m
    input_series:
      # Frozen for 15 minutes.
      - {series: 'plimsoll_broker_up{kafka_cluster="c", broker="1"}', values: 0x15 1x15}
      - {series: 'plimsoll_probe_attempts_total{kafka_cluster="c", broker="1", pod="a"}', values: 0+4x30}
      - {series: 'plimsoll_probe_attempts_total{kafka_cluster="c", broker="1", pod="b"}', values: 0+4x30}
      - {series: 'plimsoll_probe_failures_total{kafka_cluster="c", broker="1", pod="a", stage="produce"}', values: 0+4x15 60x14}
      - {series: 'plimsoll_probe_failures_total{kafka_cluster="c", broker="1", pod="b", stage="produce"}', values: 0+2x15 30x14}
      - {series: 'plimsoll_probe_failures_total{kafka_cluster="c", broker="1", pod="b", stage="consume"}', values: 0+2x15 30x14}
      # Restarted in three minutes.
      - {series: 'plimsoll_broker_up{kafka_cluster="c", broker="2"}', values: 1x5 0x2 1x21}
      - {series: 'plimsoll_probe_attempts_total{kafka_cluster="c", broker="2", pod="a"}', values: 0+4x30}
      - {series: 'plimsoll_probe_failures_total{kafka_cluster="c", broker="2", pod="a", stage="produce"}', values: 0x5 4 8 12x22}
      # Removed.
      - {series: 'plimsoll_probe_attempts_total{kafka_cluster="c", broker="3", pod="a"}', values: 0+4x30}
      - {series: 'plimsoll_probe_failures_total{kafka_cluster="c", broker="3", pod="a", stage="produce"}', values: 0+4x30}
      # Out of one exporter's reach.
      - {series: 'plimsoll_broker_up{kafka_cluster="c", broker="4"}', values: 1x30}
      - {series: 'plimsoll_probe_attempts_total{kafka_cluster="c", broker="4", pod="a"}', values: 0+4x30}
      - {series: 'plimsoll_probe_attempts_total{kafka_cluster="c", broker="4", pod="b"}', values: 0+4x30}
      - {series: 'plimsoll_probe_failures_total{kafka_cluster="c", broker="4", pod="a", stage="produce"}', values: 0+4x30}
      - {series: 'plimsoll_probe_failures_total{kafka_cluster="c", broker="4", pod="b", stage="produce"}', values: 0x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing", broker!="1"}[1h])', eval_time: 30m}
      - {expr: ALERTS, eval_time: 26m}
    alert_rule_test:
      - alertname: KafkaProbeFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: c, broker: "1"}
            exp_annotations:
              summary: 100% of the probes of broker 1 of c failed.
              description: Records could not be written to it and read back. Plimsoll's log says why; at the stage setup, the fault is in Plimsoll's own client.
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaprobefailing

  - name: reports a loss for half an hour, and not the exporter's restart
    interval: 1m
    input_series:
      - {series: 'plimsoll_probe_lost_records_total{kafka_cluster="c", broker="1"}', values: 0x3 2x20 0x15}
      - {series: 'plimsoll_probe_lost_records_total{kafka_cluster="c", broker="2"}', values: 0x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 36m}
    alert_rule_test:
      - alertname: KafkaProbeRecordsLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: c, broker: "1"}
            exp_annotations:
              summary: Broker 1 of c has lost records that it had acknowledged.
              description: Probe records are missing from its log. Check the topics that have no other replica.
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaproberecordslost
