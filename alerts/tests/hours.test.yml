# Evaluated sparsely to keep the test short.
rule_files: [../*.rules.yml]
evaluation_interval: 4m

tests:
  - name: holds every page through nearly six hours without data, and ends each on a healthy reading
    interval: 4m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="k"}', values: 1x7 stale _x85 1x6}
      - {series: 'plimsoll_offline_partitions{kafka_cluster="k"}', values: 2x7 stale _x85 0x6}
      - {series: 'plimsoll_under_min_isr_partitions{kafka_cluster="k"}', values: 2x7 stale _x85 0x6}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="k", broker="1", dir="/a"}', values: 0.97x7 stale _x85 0.5x6}
      - {series: 'plimsoll_log_dir_full_in_seconds{kafka_cluster="k", broker="1", dir="/a"}', values: 600x7 stale}
      - {series: 'plimsoll_log_dir_online{kafka_cluster="k", broker="1", dir="/b"}', values: 0x7 stale _x85 1x6}
      - {series: 'plimsoll_group_info{kafka_cluster="k", group="g"}', values: 1x7 stale _x85 1x6}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="late", state="page"}', values: 1x7 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="growing", state="page"}', values: 900x7 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="expiring", state="page"}', values: 0x7 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="losing", state="page"}', values: 1x7 stale}
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{severity="critical", alertstate="firing"}[5h35m]) == 84)
        eval_time: 6h8m
        exp_samples: [{labels: '{}', value: 11}]
      - expr: ALERTS{severity="critical"}
        eval_time: 6h40m
