rule_files: [../*.rules.yml]
evaluation_interval: 1m

tests:
  - name: disk warnings fire on lasting trouble only, and end with it
    interval: 1m
    input_series:
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="bad", broker="1", dir="/a"}', values: 0.65x70}
      - {series: 'plimsoll_log_dir_full_in_seconds{kafka_cluster="bad", broker="1", dir="/a"}', values: 50000x49 stale}
      - {series: 'plimsoll_log_dir_steady_state_ratio{kafka_cluster="bad", broker="1", dir="/a"}', values: 1.2x49 0.7x20}
      - {series: 'plimsoll_failover_used_ratio{kafka_cluster="bad"}', values: 0.97x49 0.8x20}
      - {series: 'plimsoll_broker_up{kafka_cluster="bad", broker="2"}', values: 1x70}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="bad", broker="2", dir="/a"}', values: _x50 0.1x20}
      - {series: 'plimsoll_topic_retention_stuck_info{kafka_cluster="bad", topic="t", reason="overdue"}', values: 1x34 stale}
      - {series: 'plimsoll_topic_info{kafka_cluster="bad", topic="t", team="search", pod="a"}', values: 1x70}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="fine", broker="1", dir="/a", pod="sidecar"}', values: 0.5x70}
      - {series: 'plimsoll_broker_disk_unknown_info{kafka_cluster="fine", broker="1", reason="no_capacity"}', values: 1x70}
      - {series: 'plimsoll_log_dir_full_in_seconds{kafka_cluster="fine", broker="1", dir="/a"}', values: 50000x70}
      - {series: 'plimsoll_log_dir_steady_state_ratio{kafka_cluster="fine", broker="1", dir="/a"}', values: 0.75x70}
      - {series: 'plimsoll_failover_used_ratio{kafka_cluster="fine"}', values: 0.75x70}
      - {series: 'plimsoll_topic_retention_stuck_info{kafka_cluster="fine", topic="t", reason="overdue"}', values: 1x9 stale}
      - {series: 'plimsoll_up{kafka_cluster="fine"}', values: 1x70}
    promql_expr_test:
      - expr: &firing count without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 49m
        exp_samples:
          - {labels: '{alertname="KafkaDiskFillingUp", severity="warning", kafka_cluster="bad", broker="1", dir="/a"}', value: 1}
          - {labels: '{alertname="KafkaDiskOvercommitted", severity="warning", kafka_cluster="bad", broker="1", dir="/a"}', value: 1}
          - {labels: '{alertname="KafkaDiskNoFailoverRoom", severity="warning", kafka_cluster="bad"}', value: 1}
          - {labels: '{alertname="KafkaDiskUsageUnknown", severity="warning", kafka_cluster="bad", broker="2"}', value: 1}
          - {labels: '{alertname="KafkaRetentionStuck", severity="warning", kafka_cluster="bad", topic="t", team="search"}', value: 1}
      - {expr: *firing, eval_time: 67m}
      - &quiet {expr: 'count_over_time(ALERTS{alertstate="firing", kafka_cluster="fine"}[2h])', eval_time: 67m}

  - name: group warnings fire on lasting trouble only, carry the group's labels, and end with it
    interval: 1m
    input_series:
      # The exporter moves to another zone at 25m, which must not relabel anything.
      - {series: 'plimsoll_group_problem{kafka_cluster="bad", group="flaps", reason="rebalancing", state="ticket", team="a", zone="x"}', values: 20x24 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="bad", group="flaps", reason="rebalancing", state="ticket", team="a", zone="y"}', values: _x27 6x7 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="bad", group="silent", reason="not_committing", state="ticket"}', values: 1x19 stale _x6 1x7 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="bad", group="left-two", reason="topic_unowned", state="ticket", topic="t", team="b"}', values: 1x34 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="bad", group="left-two", reason="topic_unowned", state="ticket", topic="u", team="b"}', values: 1x34 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="bad", group="misspelt", reason="missing", state="ticket"}', values: 1x34 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="bad", group="old", reason="abandoned", state="info"}', values: 1x34 stale}
      - {series: 'plimsoll_up{kafka_cluster="fine"}', values: 1x67}
      - {series: 'plimsoll_group_problem{kafka_cluster="fine", group="deploys", reason="rebalancing", state="ticket"}', values: 20x14 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="fine", group="scales-now-and-then", reason="rebalancing", state="ticket"}', values: 2x67}
      - {series: 'plimsoll_group_problem{kafka_cluster="fine", group="deploys", reason="not_committing", state="ticket"}', values: 1x9 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="fine", group="deploys", reason="topic_unowned", state="ticket", topic="t"}', values: 1x4 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="fine", group="just-added", reason="missing", state="ticket"}', values: 1x4 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="fine", group="job", reason="stopped", state="undecided"}', values: 1x5 stale _x3 1x5 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 33m
        exp_samples:
          - {labels: '{alertname="KafkaGroupRebalancingOften", severity="warning", kafka_cluster="bad", group="flaps", team="a", zone="x"}', value: 1}
          - {labels: '{alertname="KafkaGroupNotCommitting", severity="warning", kafka_cluster="bad", group="silent"}', value: 1}
          - {labels: '{alertname="KafkaTopicUnowned", severity="warning", kafka_cluster="bad", group="left-two", topic="t", team="b"}', value: 1}
          - {labels: '{alertname="KafkaTopicUnowned", severity="warning", kafka_cluster="bad", group="left-two", topic="u", team="b"}', value: 1}
          - {labels: '{alertname="KafkaGroupMissing", severity="warning", kafka_cluster="bad", group="misspelt"}', value: 1}
          - {labels: '{alertname="KafkaGroupAbandoned", severity="info", kafka_cluster="bad", group="old"}', value: 1}
      - {expr: *firing, eval_time: 60m}
      - *quiet

  - name: a level far past the volume is put in words
    interval: 1m
    input_series:
      - {series: 'plimsoll_log_dir_steady_state_ratio{kafka_cluster="k", broker="1", dir="/a"}', values: 196.24x50}
    alert_rule_test:
      - alertname: KafkaDiskOvercommitted
        eval_time: 48m
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: k, broker: "1", dir: /a}
            exp_annotations:
              summary: Retention lets /a on broker 1 of k grow to 196 times its volume.
              description: >-
                That is where it settles at the present inflow. Add space, move replicas, compress, or cut retention.
                Run: plimsoll disk --exporter-url http://localhost:10308/ --cluster k
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskovercommitted
              status_url: http://localhost:10308/?cluster=k&broker=1&dir=%2Fa
