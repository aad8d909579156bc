rule_files: [../groups.rules.yml, ../offsets.rules.yml]
evaluation_interval: 1m

tests:
  - name: a skip warns once, also from a new exporter or across a restart, and a counter alone warns nobody
    interval: 1m
    input_series:
      # Two replicas see it.
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="reset", reason="skipped", state="ticket", team="a", pod="1"}', values: _x4 1845x14 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="reset", reason="skipped", state="ticket", team="a", pod="2"}', values: _x4 1845x14 stale}
      # The counter begins above zero, and the exporter restarts after one scrape.
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="early", reason="skipped", state="ticket"}', values: 70 stale}
      - {series: 'plimsoll_group_skipped_records_total{kafka_cluster="k", group="early"}', values: 70 stale _ 0x40}
      # Prometheus first sees the counter long after the skip.
      - {series: 'plimsoll_group_skipped_records_total{kafka_cluster="k", group="long-ago"}', values: _x3 900x5 stale _ 0x30}
    promql_expr_test:
      - expr: &firing count by (alertname, group) (ALERTS{alertstate="firing"})
        eval_time: 33m
        exp_samples: [{labels: '{alertname="KafkaRecordsSkipped", group="reset"}', value: 1}]
      - {expr: *firing, eval_time: 36m}
      - {expr: 'count_over_time(ALERTS{group="long-ago"}[1h])', eval_time: 40m}
    alert_rule_test:
      - alertname: KafkaRecordsSkipped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: k, group: reset, team: a}
            exp_annotations:
              summary: reset skipped 1845 unread records when its offsets were reset.
              description: >-
                The offsets of group "reset" on k were moved forward while it had no members. If that was not meant, stop the
                group and move them back before retention deletes the records.
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkarecordsskipped
              status_url: http://localhost:10308/?cluster=k&group=reset
          - exp_labels: {severity: warning, kafka_cluster: k, group: early}
            exp_annotations:
              summary: early skipped 70 unread records when its offsets were reset.
              description: >-
                The offsets of group "early" on k were moved forward while it had no members. If that was not meant, stop the
                group and move them back before retention deletes the records.
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkarecordsskipped
              status_url: http://localhost:10308/?cluster=k&group=early
