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

  - name: offsets that expire within a day warn, unless Plimsoll knew before its restart that nobody needs the group
    interval: 1m
    input_series:
      # Plimsoll restarts at 40m, and takes ten minutes to date the stop again.
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="needed", reason="offsets_expiring", state="ticket"}', values: 86000-60x39 stale _x9 3600x40}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="in-two-days", reason="offsets_expiring", state="ticket"}', values: 172800-60x90}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="deploys", reason="offsets_expiring", state="ticket"}', values: 0x11 stale}
      - {series: 'plimsoll_group_idle_allowance_seconds{kafka_cluster="k", group="replaced"}', values: Inf Inf stale}
      - {series: 'plimsoll_group_paging_info{kafka_cluster="k", group="replaced", role="unproven"}', values: _x2 1x90}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="replaced", reason="offsets_expiring", state="ticket"}', values: _x10 3600x39 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="replaced", reason="offsets_expired", state="ticket"}', values: _x50 1x40}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing", group!="needed"}[2h])', eval_time: 86m}
      - expr: *firing
        eval_time: 49m
        exp_samples: [{labels: '{alertname="KafkaOffsetsExpiring", group="needed"}', value: 1}]
    alert_rule_test:
      - alertname: KafkaOffsetsExpiring
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: k, group: needed}
            exp_annotations:
              summary: Kafka may delete the offsets of needed in 1h 0 min.
              description: >-
                Group "needed" on k has stopped. Without its offsets it skips its backlog, or reads everything again. Start it,
                or save its offsets. If nobody needs it, delete it.
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaoffsetsexpiring
              status_url: http://localhost:10308/?cluster=k&group=needed

  - name: the page of a group whose offsets have expired says so
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="late", state="page"}', values: 1x20}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="offsets_expired", state="ticket"}', values: _x5 1x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaGroupLate", group="g"}', value: 1}
          - {labels: '{alertname="KafkaOffsetsExpired", group="g"}', value: 1}
    alert_rule_test:
      - alertname: KafkaGroupLate
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: k, group: g}
            exp_annotations:
              summary: g was late at the last reading.
              description: >-
                Group "g" on k has not recovered: its offsets have expired. Set them before you start it, or by default it skips its backlog.
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkagrouplate
              status_url: http://localhost:10308/?cluster=k&group=g
