rule_files: [../pipelines.rules.yml]
evaluation_interval: 1m

tests:
  - name: a silent topic pages once for a pair, stays open across an outage and a restart, and ends with a record
    interval: 1m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="c", instance="a"}', values: 1x19 stale}
      - {series: 'plimsoll_up{kafka_cluster="c", instance="b"}', values: 1x19 stale _x19 1x20}
      - {series: 'plimsoll_groups_complete{kafka_cluster="c", instance="b", exporter_scope="0/1"}', values: 1x19 stale _x19 0x20}
      - {series: 'plimsoll_topic_max_silence_seconds{kafka_cluster="c", instance="b", topic="t"}', values: 600x19 stale _x19 600x20}
      - {series: 'plimsoll_topic_last_write_timestamp_seconds{kafka_cluster="c", instance="b", topic="t"}', values: 0x19 stale}
      - {series: 'plimsoll_topic_last_arrival_timestamp_seconds{kafka_cluster="c", instance="b", topic="t"}', values: 0x19 stale _x29 3000+60x10}
      - {series: 'plimsoll_topic_problem{kafka_cluster="c", instance="a", topic="t", reason="silent", state="page", exporter_scope="0/1", service="shop"}', values: _x11 1x8 stale}
      - {series: 'plimsoll_topic_problem{kafka_cluster="c", instance="b", topic="t", reason="silent", state="page", exporter_scope="0/1", service="shop"}', values: _x11 1x8 stale}
      - {series: 'plimsoll_topic_problem{kafka_cluster="c", instance="b", topic="t", reason="silent", state="hold", exporter_scope="0/1", service="shop"}', values: _x40 1x9 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m}
      - {expr: count(ALERTS), eval_time: 35m, exp_samples: [{value: 1}]}
      - {expr: count(ALERTS), eval_time: 49m, exp_samples: [{value: 1}]}
      - {expr: ALERTS, eval_time: 53m}
    alert_rule_test:
      - alertname: KafkaTopicSilent
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: c, topic: t, service: shop}
            exp_annotations:
              summary: "t has had no record for 12 min (limit: 10 min)."
              description: Check that the producers of t on c run, and read their logs. Its consumers have nothing to read, so they look healthy.
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkatopicsilent
              status_url: http://localhost:10308/?cluster=c&topic=t

  - name: old timestamps page nobody after a restart, while Prometheus remembers that a record came
    interval: 1m
    input_series:
      - {series: 'plimsoll_topic_max_silence_seconds{kafka_cluster="c", topic="t"}', values: 3600x70}
      - {series: 'plimsoll_topic_last_arrival_timestamp_seconds{kafka_cluster="c", topic="t"}', values: 0x4 stale}
      - {series: 'plimsoll_topic_problem{kafka_cluster="c", topic="t", reason="silent", state="page"}', values: _x11 1x59}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[1h])', eval_time: 60m}
      - {expr: count(ALERTS), eval_time: 62m, exp_samples: [{value: 1}]}

  - name: new dead letters warn, also those that came during a restart, and old ones do not
    interval: 1m
    input_series:
      - {series: 'plimsoll_topic_dead_letter_offsets{kafka_cluster="c", topic="old", reason="dead_letters", state="ticket"}', values: 500x50}
      - {series: 'plimsoll_topic_dead_letter_offsets{kafka_cluster="c", topic="missed", reason="dead_letters", state="ticket", pod="a"}', values: 7x3 stale}
      - {series: 'plimsoll_topic_dead_letter_offsets{kafka_cluster="c", topic="missed", reason="dead_letters", state="ticket", pod="b"}', values: _x6 9x44}
      - {series: 'plimsoll_topic_dead_letter_offsets{kafka_cluster="c", topic="new", reason="dead_letters", state="ticket"}', values: _x5 1845x45}
      - {series: 'plimsoll_topic_problem{kafka_cluster="c", topic="new", reason="dead_letters", state="ticket"}', values: _x5 1845x14 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 4m}
      - {expr: ALERTS, eval_time: 40m}
    alert_rule_test:
      - alertname: KafkaDeadLetters
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: c, topic: new}
            exp_annotations:
              summary: new has taken 1845 new dead letters.
              description: &dead An application on c gave up on these records, and its group goes on without them. Read its log. Once it is fixed, send them to it again.
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadeadletters
              status_url: http://localhost:10308/?cluster=c&topic=new
          - exp_labels: {severity: warning, kafka_cluster: c, topic: missed}
            exp_annotations:
              summary: missed has taken new dead letters.
              description: *dead
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadeadletters
              status_url: http://localhost:10308/?cluster=c&topic=missed

  - name: a failed task pages, stays open while Connect is down, and ends once it runs
    interval: 1m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="c"}', values: 1x30}
      - {series: 'plimsoll_groups_complete{kafka_cluster="c", exporter_scope="0/1"}', values: 1x30}
      - {series: 'plimsoll_connect_up{kafka_cluster="c", connect_cluster="k", url="http://k:8083"}', values: 1x9 0x9 1x10}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="c", group="connect-it''s a sink"}', values: 0+60x9}
      - {series: 'plimsoll_connector_task_state{kafka_cluster="c", connect_cluster="k", connector="it''s a sink", task="1", state="failed", worker="w:1"}', values: 1x9 stale}
      - {series: 'plimsoll_connector_problem{kafka_cluster="c", connect_cluster="k", connector="it''s a sink", group="connect-it''s a sink", reason="task_failed", state="hold", exporter_scope="0/1"}', values: 1 stale}
      - {series: 'plimsoll_connector_problem{kafka_cluster="c", connect_cluster="k", connector="it''s a sink", group="connect-it''s a sink", reason="task_failed", state="page", exporter_scope="0/1"}', values: _ 1x8 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 0m}
      - {expr: count(ALERTS), eval_time: 19m, exp_samples: [{value: 1}]}
      - {expr: ALERTS, eval_time: 21m}
    alert_rule_test:
      - alertname: KafkaConnectTaskFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: c, connect_cluster: k, connector: "it's a sink", group: "connect-it's a sink"}
            exp_annotations:
              summary: The connector it's a sink has 1 failed task.
              description: >-
                Read why task 1 failed in the log of the worker "w:1". Its group is 2 min behind.
                Connect does not try again, so fix the cause and restart it.
                Run: curl --fail -X POST 'http://k:8083/connectors/it%27s%20a%20sink/restart?includeTasks=true&onlyFailed=true'
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaconnecttaskfailed
              status_url: http://localhost:10308/?cluster=c

  - name: a rule's `page` decides the severity, and KafkaTopicMissing waits for a topic that is being created
    interval: 1m
    input_series:
      - {series: 'plimsoll_topic_problem{kafka_cluster="c", topic="quiet", reason="silent", state="ticket"}', values: 1x20}
      - {series: 'plimsoll_topic_problem{kafka_cluster="c", topic="dlq", reason="dead_letters", state="page"}', values: 1x20}
      - {series: 'plimsoll_topic_problem{kafka_cluster="c", topic="typo", reason="missing", state="ticket"}', values: 1x20}
      - {series: 'plimsoll_topic_problem{kafka_cluster="c", topic="soon", reason="missing", state="ticket"}', values: 1x5 stale}
      - {series: 'plimsoll_connector_problem{kafka_cluster="c", connector="x", reason="task_failed", state="ticket"}', values: 1x20}
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="KafkaTopicSilent", severity="warning"}', value: 1}
          - {labels: '{alertname="KafkaDeadLetters", severity="critical"}', value: 1}
          - {labels: '{alertname="KafkaTopicMissing", severity="warning"}', value: 1}
          - {labels: '{alertname="KafkaConnectTaskFailed", severity="warning"}', value: 1}
