# What the person who is paged for a group reads, from the first notification to the resolved one.
rule_files: [../*.rules.yml]
evaluation_interval: 1m

tests:
  - name: names the figure, the limit and the cause, and ends in words of recovery
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="late", state="page"}', values: 1x7 stale}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="k", group="g"}', values: 725x7 11 stale}
      - {series: 'plimsoll_group_lag_objective_seconds{kafka_cluster="k", group="g"}', values: 300x8 stale}
      - {series: 'plimsoll_group_status{kafka_cluster="k", group="g", status="stalled"}', values: 1 stale _x3 1 1 1 stale}
      - {series: 'plimsoll_group_status{kafka_cluster="k", group="g", status="blocked"}', values: _ 1 stale}
      - {series: 'plimsoll_group_status{kafka_cluster="k", group="g", status="rebalancing"}', values: _ _ 1 stale}
      - {series: 'plimsoll_group_status{kafka_cluster="k", group="g", status="stopped"}', values: _x3 1 stale}
      - {series: 'plimsoll_group_status{kafka_cluster="k", group="g", status="growing"}', values: _x4 1 stale}
      - {series: 'plimsoll_group_status{kafka_cluster="k", group="g", status="ok"}', values: _x8 1 stale}
      - series: plimsoll_group_worst_partition_info{kafka_cluster="k", group="g", topic="t", worst_partition="3", client_id="c", client_host="h"}
        values: 1 stale
      - {series: 'plimsoll_group_retention_margin_seconds{kafka_cluster="k", group="g"}', values: 600000 600000 600000 5400 stale}
      - {series: 'plimsoll_group_consumption_records_per_second{kafka_cluster="k", group="g"}', values: 3x9}
      - {series: 'plimsoll_group_inflow_records_per_second{kafka_cluster="k", group="g"}', values: 6x9}
      - {series: 'plimsoll_group_off_by_one_info{kafka_cluster="k", group="g", certainty="likely"}', values: _x5 1 stale}
      - {series: 'plimsoll_group_off_by_one_info{kafka_cluster="k", group="g", certainty="possible"}', values: _x6 1 stale}
      - {series: 'plimsoll_group_rebalances_total{kafka_cluster="k", group="g"}', values: 0x6 5}
      - {series: 'plimsoll_groups_complete{kafka_cluster="k", exporter_scope="other"}', values: _x10 1}
    alert_rule_test:
      - alertname: KafkaGroupLate
        eval_time: 0m
        exp_alerts:
          - exp_labels: &labels {severity: critical, kafka_cluster: k, group: g}
            exp_annotations:
              summary: &late "g is 12 min behind (limit: 5 min)."
              description: >-
                Group "g" on k is stuck on a partition. Look in the consumer's log for a poison record, or restart a member that hangs.
                Worst partition: t/3, owned by "c" on "h".
                Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k
              runbook_url: &runbook https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkagrouplate
              status_url: &page http://localhost:10308/?cluster=k&group=g
      - alertname: KafkaGroupLate
        eval_time: 1m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *late
              description: >-
                Group "g" on k is blocked by an open transaction. Fix the producer, not the consumer.
                Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k
              runbook_url: *runbook
              status_url: *page
      - alertname: KafkaGroupLate
        eval_time: 2m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *late
              description: >-
                Group "g" on k keeps rebalancing. Look for a member that keeps leaving.
                Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k
              runbook_url: *runbook
              status_url: *page
      - alertname: KafkaGroupLate
        eval_time: 3m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *late
              description: >-
                Group "g" on k has stopped, and has no members. Start its consumer.
                Retention may delete unread records in 1h 30 min.
                Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k
              runbook_url: *runbook
              status_url: *page
      - alertname: KafkaGroupLate
        eval_time: 4m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *late
              description: >-
                Group "g" on k is too slow. It reads 3 records/s and 6 arrive.
                Check its database and other dependencies before you add consumers.
                Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k
              runbook_url: *runbook
              status_url: *page
      - alertname: KafkaGroupLate
        eval_time: 5m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *late
              description: >-
                Group "g" on k lags by one record for ever. Its client commits the offset of the last record that it has read,
                and must commit the next offset.
                Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k
              runbook_url: *runbook
              status_url: *page
      - alertname: KafkaGroupLate
        eval_time: 6m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *late
              description: >-
                Group "g" on k has only the last record left to read. Either its client commits the offset of the last record read
                instead of the next offset, or it fails on that record.
                Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k
              runbook_url: *runbook
              status_url: *page
      - alertname: KafkaGroupLate
        eval_time: 7m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *late
              description: >-
                Group "g" on k makes no progress, and its members keep joining again.
                Look for a consumer that crashes and restarts.
                Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k
              runbook_url: *runbook
              status_url: *page
      - alertname: KafkaGroupLate
        eval_time: 8m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: "g has caught up, and is 11s behind (limit: 5 min)."
              description: >-
                Group "g" on k is healthy again. This alert ends by itself within minutes.
              runbook_url: *runbook
              status_url: *page
      - alertname: KafkaGroupLate
        eval_time: 9m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: "g was late at the last reading."
              description: >-
                Group "g" on k cannot be read now. This alert stays open until it can.
              runbook_url: *runbook
              status_url: *page
      - alertname: KafkaGroupLate
        eval_time: 10m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: "g was late at the last reading."
              description: >-
                Group "g" on k is not listed any more. If it was deleted, this alert ends by itself.
              runbook_url: *runbook
              status_url: *page

  - name: words the other pages, and keeps an odd group name out of the suggested command
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="growing", state="page"}', values: 200 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="expiring", state="page"}', values: 120 stale}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="k", group="g"}', values: 240 4}
      - {series: 'plimsoll_group_lag_objective_seconds{kafka_cluster="k", group="g"}', values: 300 300}
      - {series: 'plimsoll_group_retention_margin_seconds{kafka_cluster="k", group="g"}', values: 120 356}
      # A rise this slow has no status word, and must not be called healthy.
      - {series: 'plimsoll_group_status{kafka_cluster="k", group="g", status="ok"}', values: 1 1}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="it''s \"$(x)\"\\\n", reason="losing", state="page"}', values: "1"}
      - {series: 'plimsoll_group_topic_lost_records{kafka_cluster="k", group="it''s \"$(x)\"\\\n", topic="t"}', values: "90"}
      - {series: 'plimsoll_group_topic_ahead_records{kafka_cluster="k", group="it''s \"$(x)\"\\\n", topic="u"}', values: "400"}
    alert_rule_test:
      - alertname: KafkaLagGrowing
        eval_time: 0m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: "g keeps falling behind, and is 4 min behind now (limit: 5 min)."
              description: &slow >-
                Group "g" on k is too slow. Check its database and other dependencies before you add consumers.
                Retention may delete unread records in 2 min.
                Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k
              runbook_url: &growing https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkalaggrowing
              status_url: *page
      - alertname: KafkaLagGrowing
        eval_time: 1m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: "g has caught up, and is 4s behind now (limit: 5 min)."
              description: &healthy Group "g" on k is healthy again. This alert ends by itself within minutes.
              runbook_url: *growing
              status_url: *page
      - alertname: KafkaRecordsExpiring
        eval_time: 0m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: Retention may delete unread records of g in 2 min. Raise it now.
              description: *slow
              runbook_url: &expiring https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkarecordsexpiring
              status_url: *page
      - alertname: KafkaRecordsExpiring
        eval_time: 1m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: The unread records of g are safe from retention again.
              description: *healthy
              runbook_url: *expiring
              status_url: *page
      - alertname: KafkaRecordsLost
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: k, group: "it's \"$(x)\"\\\n"}
            exp_annotations:
              summary: "it's \"$(x)\"\\\n is missing 490 records."
              description: >-
                Work out what group "it's \"$(x)\"\\\n" on k has missed. Retention deleted 90 unread records of t; raise it to
                stop the loss. Its commit on u is 400 past the end; reset it. Run: plimsoll lag --exporter-url http://localhost:10308/ --cluster k
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkarecordslost
              status_url: http://localhost:10308/?cluster=k&group=it%27s+%22%24%28x%29%22%5C%0A

  - name: asks for nothing once a group has caught up, although Plimsoll has just started and has no trend yet
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="late", state="page"}', values: 1 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="late", state="hold"}', values: _ 1 1}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="k", group="g"}', values: 725 3 3}
      - {series: 'plimsoll_group_lag_objective_seconds{kafka_cluster="k", group="g"}', values: 300x2}
      - {series: 'plimsoll_group_status{kafka_cluster="k", group="g", status="unknown"}', values: 1x2}
      - {series: 'plimsoll_group_unknown_partitions{kafka_cluster="k", group="g"}', values: 0 0 1}
    alert_rule_test:
      - alertname: KafkaGroupLate
        eval_time: 1m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: &caught_up "g has caught up, and is 3s behind (limit: 5 min)."
              description: Group "g" on k is within its limit now. This alert ends by itself if it stays there.
              runbook_url: *runbook
              status_url: *page
      # With a partition unknown, the page stays open and must not promise its end.
      - alertname: KafkaGroupLate
        eval_time: 2m
        exp_alerts:
          - exp_labels: *labels
            exp_annotations:
              summary: *caught_up
              description: 'Group "g" on k has no known cause yet. Check that its consumers run. Run: plimsoll lag g --exporter-url http://localhost:10308/ --cluster k'
              runbook_url: *runbook
              status_url: *page

  - name: gives a Kafka Connect sink Connect's advice, and quotes names for the shell
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_problem{kafka_cluster="eu west", group="connect-it''s $(x)", reason="late", state="page"}', values: 1x2}
      - {series: 'plimsoll_group_status{kafka_cluster="eu west", group="connect-it''s $(x)", status="stopped"}', values: 1 stale}
      - {series: 'plimsoll_group_status{kafka_cluster="eu west", group="connect-it''s $(x)", status="stalled"}', values: _ 1 stale}
      - {series: 'plimsoll_group_status{kafka_cluster="eu west", group="connect-it''s $(x)", status="growing"}', values: _ _ 1}
    alert_rule_test:
      - alertname: KafkaGroupLate
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: eu west, group: connect-it's $(x)}
            exp_annotations:
              summary: connect-it's $(x) was late at the last reading.
              description: >-
                Group "connect-it's $(x)" on eu west has stopped. By its name it is a Kafka Connect sink:
                ask Connect for the connector's status, and restart a task that has failed.
                Run: plimsoll lag 'connect-it'\''s $(x)' --exporter-url http://localhost:10308/ --cluster 'eu west'
              runbook_url: *runbook
              status_url: http://localhost:10308/?cluster=eu+west&group=connect-it%27s+%24%28x%29
      - alertname: KafkaGroupLate
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: eu west, group: connect-it's $(x)}
            exp_annotations:
              summary: connect-it's $(x) was late at the last reading.
              description: >-
                Group "connect-it's $(x)" on eu west is stuck on a partition. By its name it is a Kafka Connect sink:
                see if the connector is paused, or a task keeps retrying a write.
                Run: plimsoll lag 'connect-it'\''s $(x)' --exporter-url http://localhost:10308/ --cluster 'eu west'
              runbook_url: *runbook
              status_url: http://localhost:10308/?cluster=eu+west&group=connect-it%27s+%24%28x%29
      - alertname: KafkaGroupLate
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, kafka_cluster: eu west, group: connect-it's $(x)}
            exp_annotations:
              summary: connect-it's $(x) was late at the last reading.
              description: >-
                Group "connect-it's $(x)" on eu west is too slow.
                Check the system that this Kafka Connect sink writes to before you raise tasks.max.
                Run: plimsoll lag 'connect-it'\''s $(x)' --exporter-url http://localhost:10308/ --cluster 'eu west'
              runbook_url: *runbook
              status_url: http://localhost:10308/?cluster=eu+west&group=connect-it%27s+%24%28x%29
