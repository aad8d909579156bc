# A cluster's name and its labels.
rule_files: [../*.rules.yml]
evaluation_interval: 1m

tests:
  - name: ends every page of a name that the cluster no longer has, but not of a second exporter that dies
    interval: 1m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="localhost:9092"}', values: 1x19 stale}
      - {series: 'plimsoll_cluster_info{kafka_cluster="localhost:9092", cluster_id="x"}', values: 1x19 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="localhost:9092", exporter_scope="0/1"}', values: 1x19 stale}
      - series: plimsoll_group_problem{kafka_cluster="localhost:9092", group="g", reason="late", state="page", exporter_scope="0/1"}
        values: 1x19 stale
      - {series: 'plimsoll_group_info{kafka_cluster="localhost:9092", group="g"}', values: 1x19 stale}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="localhost:9092", broker="1", dir="/a"}', values: 0.9x19 stale}
      - {series: 'plimsoll_offline_partitions{kafka_cluster="localhost:9092"}', values: 2x19 stale}
      - {series: 'plimsoll_up{kafka_cluster="shop"}', values: _x21 1x19}
      - {series: 'plimsoll_cluster_info{kafka_cluster="shop", cluster_id="x"}', values: _x21 1x19}
      - {series: 'plimsoll_groups_complete{kafka_cluster="shop", exporter_scope="0/1"}', values: _x21 1x19}
      # One cluster is watched under two names.
      - {series: 'plimsoll_up{kafka_cluster="team-a"}', values: 1x19 stale}
      - {series: 'plimsoll_cluster_info{kafka_cluster="team-a", cluster_id="y"}', values: 1x19 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="team-a", exporter_scope="0/1"}', values: 1x19 stale}
      - {series: 'plimsoll_up{kafka_cluster="team-b"}', values: _x5 1x35}
      - {series: 'plimsoll_cluster_info{kafka_cluster="team-b", cluster_id="y"}', values: _x5 1x35}
      - {series: 'plimsoll_groups_complete{kafka_cluster="team-b", exporter_scope="0/1"}', values: _x5 1x35}
      - {series: 'plimsoll_up{kafka_cluster="unrelated"}', values: 1x19 stale}
      - {series: 'plimsoll_cluster_info{kafka_cluster="unrelated", cluster_id="z"}', values: 1x19 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="unrelated", exporter_scope="0/1"}', values: 1x19 stale}
    promql_expr_test:
      - expr: count(ALERTS{kafka_cluster="localhost:9092", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{}', value: 3}]
      - expr: count by (alertname, kafka_cluster) (count_over_time(ALERTS{alertstate="firing"}[18m]))
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="PlimsollDown", kafka_cluster="team-a"}', value: 1}
          - {labels: '{alertname="PlimsollDown", kafka_cluster="unrelated"}', value: 1}

  - name: puts a cluster's labels on the alerts about it, and keeps them there without data
    interval: 1m
    input_series:
      - {series: 'plimsoll_cluster_labels_info{kafka_cluster="k", env="prod", pod="a"}', values: 1x19 stale}
      - {series: 'plimsoll_cluster_labels_info{kafka_cluster="k", env="prod", pod="a", broker="1"}', values: 1x19 stale}
      - {series: 'plimsoll_cluster_labels_info{kafka_cluster="k", env="prod", pod="a", broker="2"}', values: 1x19 stale}
      - {series: 'plimsoll_cluster_labels_info{kafka_cluster="k", env="prod", pod="a", broker="1", dir="/a"}', values: 1x19 stale}
      - {series: 'plimsoll_cluster_labels_info{kafka_cluster="k", env="prod", pod="a", collector="groups"}', values: 1x19 stale}
      - {series: 'plimsoll_cluster_labels_info{kafka_cluster="k", env="prod", pod="a", collector="commits"}', values: 1x19 stale}
      - {series: 'plimsoll_up{kafka_cluster="k", pod="a"}', values: 1x19 stale}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/a"}', values: 0.9x19 stale}
      - {series: 'plimsoll_under_min_isr_partitions{kafka_cluster="k"}', values: 2x19 stale}
      - {series: 'plimsoll_under_replicated_partitions{kafka_cluster="k"}', values: 2x19 stale}
      - {series: 'plimsoll_broker_up{kafka_cluster="k", broker="2"}', values: 0x19 stale}
      - {series: 'plimsoll_collector_up{kafka_cluster="k", collector="groups"}', values: 0x19 stale}
      - {series: 'plimsoll_collector_up{kafka_cluster="k", collector="commits"}', values: 0x19 stale}
    promql_expr_test:
      - expr: count without (alertstate, severity, kafka_cluster) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KafkaDiskUsageHigh", broker="1", dir="/a", env="prod"}', value: 1}
          - {labels: '{alertname="KafkaUnderMinIsr", env="prod"}', value: 1}
          - {labels: '{alertname="KafkaUnderReplicated", env="prod"}', value: 1}
          - {labels: '{alertname="KafkaBrokerDown", broker="2", env="prod"}', value: 1}
          - {labels: '{alertname="PlimsollPartlyBlind", collector="groups", env="prod"}', value: 1}
          - {labels: '{alertname="PlimsollPartlyBlind", collector="commits", env="prod"}', value: 1}
          - {labels: '{alertname="PlimsollDown", env="prod"}', value: 1}
