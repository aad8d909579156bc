# Evaluated sparsely to keep the test short.
rule_files: [../*.rules.yml]
evaluation_interval: 1h

tests:
  - name: remembers a service for two days, holds a page for six hours without data, and PlimsollDown for three days
    interval: 1h
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="k"}', values: 1x80}
      # A nightly job fails to start, and Plimsoll was restarted just after its last run.
      - {series: 'plimsoll_group_idle_allowance_seconds{kafka_cluster="k", group="nightly"}', values: 0 0}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="k", group="nightly"}', values: 0 0+3600x79}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="nightly", reason="late", state="undecided"}', values: _x28 1x52}
      - {series: 'plimsoll_up{kafka_cluster="retired"}', values: 1x3}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="retired", broker="1", dir="/a"}', values: 0.9x3}
      - {series: 'plimsoll_group_problem{kafka_cluster="retired", group="g", reason="late", state="page"}', values: 1x3}
    promql_expr_test:
      - expr: &pages count by (alertname, kafka_cluster) (ALERTS{alertstate="firing", severity="critical"})
        eval_time: 8h
        exp_samples:
          - &down {labels: '{alertname="PlimsollDown", kafka_cluster="retired"}', value: 1}
          - {labels: '{alertname="KafkaDiskUsageHigh", kafka_cluster="retired"}', value: 1}
          - {labels: '{alertname="KafkaGroupLate", kafka_cluster="retired"}', value: 1}
      - {expr: *pages, eval_time: 10h, exp_samples: [*down]}
      - {expr: *pages, eval_time: 48h, exp_samples: [*down, {labels: '{alertname="KafkaGroupLate", kafka_cluster="k"}', value: 1}]}
      # Once the group is forgotten, the ticket KafkaGroupStopped takes over.
      - {expr: *pages, eval_time: 71h, exp_samples: [*down]}
      - {expr: *pages, eval_time: 78h}
