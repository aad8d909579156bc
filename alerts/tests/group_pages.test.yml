# What the rules make of Plimsoll's verdicts. tests/quick/simulation checks the verdicts, and both halves together.
rule_files: [../*.rules.yml]
evaluation_interval: 1m

tests:
  - name: pages for what may page, past its threshold
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="late", reason="late", state="page"}', values: 1x5}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="only-held", reason="late", state="hold"}', values: 1x5}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="ticket", reason="late", state="ticket"}', values: 1x5}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="grows", reason="growing", state="page"}', values: 61x5}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="grows-a-little", reason="growing", state="page"}', values: 59x5}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="own-objective", reason="growing", state="page"}', values: 31x5}
      - {series: 'plimsoll_group_objective_configured{kafka_cluster="k", group="own-objective"}', values: 1x5}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="expires", reason="expiring", state="page"}', values: 3599x5}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="expires-later", reason="expiring", state="page"}', values: 3600x5}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="loses", reason="losing", state="page"}', values: 1x5}
    promql_expr_test:
      - expr: &firing count by (alertname, severity, group) (ALERTS{alertstate="firing", group!=""})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="KafkaGroupLate", severity="critical", group="late"}', value: 1}
          - {labels: '{alertname="KafkaGroupLate", severity="warning", group="ticket"}', value: 1}
          - {labels: '{alertname="KafkaLagGrowing", severity="critical", group="grows"}', value: 1}
          - {labels: '{alertname="KafkaLagGrowing", severity="critical", group="own-objective"}', value: 1}
          - {labels: '{alertname="KafkaRecordsExpiring", severity="critical", group="expires"}', value: 1}
          - {labels: '{alertname="KafkaRecordsLost", severity="critical", group="loses"}', value: 1}

  - name: lets its memory decide where a restarted Plimsoll cannot
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_idle_allowance_seconds{kafka_cluster="k", group="service"}', values: 0x3 stale}
      - {series: 'plimsoll_group_idle_allowance_seconds{kafka_cluster="k", group="replaced"}', values: 0x2 Inf stale}
      - {series: 'plimsoll_group_idle_allowance_seconds{kafka_cluster="k", group="job"}', values: 1800x3 stale}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="k", group="service"}', values: &wait 0+60x35}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="k", group="replaced"}', values: *wait}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="k", group="job"}', values: *wait}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="k", group="stranger"}', values: *wait}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="service", reason="late", state="undecided"}', values: &late _x11 1x24}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="replaced", reason="late", state="undecided"}', values: *late}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="job", reason="late", state="undecided"}', values: *late}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="stranger", reason="late", state="undecided"}', values: *late}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="service", reason="stopped", state="undecided"}', values: *late}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="replaced", reason="stopped", state="undecided"}', values: *late}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="job", reason="stopped", state="undecided"}', values: *late}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="stranger", reason="stopped", state="undecided"}', values: *late}
      - {series: 'plimsoll_group_lag_objective_seconds{kafka_cluster="k", group="stranger"}', values: 300x35}
    promql_expr_test:
      - expr: *firing
        eval_time: 29m
        exp_samples:
          - &service {labels: '{alertname="KafkaGroupLate", severity="critical", group="service"}', value: 1}
          - &stranger {labels: '{alertname="KafkaGroupStopped", severity="warning", group="stranger"}', value: 1}
      - expr: *firing
        eval_time: 31m
        exp_samples: [*service, *stranger, {labels: '{alertname="KafkaGroupLate", severity="critical", group="job"}', value: 1}]
    alert_rule_test:
      - alertname: KafkaGroupStopped
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: k, group: stranger}
            exp_annotations:
              summary: "stranger has stopped, and is 30 min behind (limit: 5 min)."
              description: >-
                Group "stranger" on k does not page when it stops. If it should run, start it, and name it in Plimsoll's config.
                If nobody needs it, delete it.
                Run: plimsoll lag stranger --exporter-url http://localhost:10308/ --cluster k
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkagroupstopped
              status_url: http://localhost:10308/?cluster=k&group=stranger
