rule_files: [../*.rules.yml]
evaluation_interval: 1m

tests:
  - name: pages when a cluster has no fresh data, until it has
    interval: 1m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="kafka-down"}', values: 1x4 0x14 1x10}
      - {series: 'plimsoll_up{kafka_cluster="never-reached"}', values: 0x30}
      - {series: 'plimsoll_up{kafka_cluster="exporter-gone"}', values: 1x4 stale}
      - {series: 'plimsoll_up{kafka_cluster="hung"}', values: 1x30}
      - {series: 'plimsoll_last_poll_timestamp_seconds{kafka_cluster="hung"}', values: 0x30}
      - {series: 'plimsoll_poll_interval_seconds{kafka_cluster="hung"}', values: 15x30}
      - {series: 'plimsoll_up{kafka_cluster="polls-stopped"}', values: 1x30}
      - {series: 'plimsoll_polls_total{kafka_cluster="polls-stopped"}', values: 7x30}
      - {series: 'plimsoll_up{kafka_cluster="only-sidecar-left", instance="main"}', values: 1x4 stale}
      - {series: 'plimsoll_brokers{kafka_cluster="only-sidecar-left", instance="main"}', values: 3x4 stale}
      - {series: 'plimsoll_up{kafka_cluster="only-sidecar-left", instance="sidecar"}', values: 1x30}
      - {series: 'plimsoll_log_dir_used_ratio{kafka_cluster="only-sidecar-left", instance="sidecar", broker="1", dir="/a"}', values: 0.1x30}
    promql_expr_test:
      - expr: &down count by (kafka_cluster) (ALERTS{alertname="PlimsollDown", alertstate="firing"})
        eval_time: 4m
      - expr: *down
        eval_time: 11m
        exp_samples:
          - {labels: '{kafka_cluster="kafka-down"}', value: 1}
          - &never {labels: '{kafka_cluster="never-reached"}', value: 1}
          - &gone {labels: '{kafka_cluster="exporter-gone"}', value: 1}
          - &hung {labels: '{kafka_cluster="hung"}', value: 1}
          - &stopped {labels: '{kafka_cluster="polls-stopped"}', value: 1}
          - &sidecar {labels: '{kafka_cluster="only-sidecar-left"}', value: 1}
      - {expr: *down, eval_time: 21m, exp_samples: [*never, *gone, *hung, *stopped, *sidecar]}
    alert_rule_test:
      - alertname: PlimsollPartlyBlind
        eval_time: 21m

  - name: stays quiet for a restart, half a pair, sidecars alone and slow polling
    interval: 1m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="restart", instance="old"}', values: 1x4 stale}
      - {series: 'plimsoll_up{kafka_cluster="restart", instance="new"}', values: _x7 0 1x20}
      - {series: 'plimsoll_up{kafka_cluster="pair", instance="a"}', values: 1x4 0x20}
      - {series: 'plimsoll_exporter_info{kafka_cluster="pair", instance="a", mode="cluster"}', values: 1x25}
      - {series: 'plimsoll_collector_up{kafka_cluster="pair", instance="a", collector="groups"}', values: 0x25}
      - {series: 'plimsoll_up{kafka_cluster="pair", instance="b"}', values: 1x25}
      - {series: 'plimsoll_exporter_info{kafka_cluster="pair", instance="b", mode="cluster"}', values: 1x25}
      - {series: 'plimsoll_collector_up{kafka_cluster="pair", instance="b", collector="groups"}', values: 1x25}
      - {series: 'plimsoll_up{kafka_cluster="sidecars", instance="1"}', values: 1x4 0x20}
      - {series: 'plimsoll_exporter_info{kafka_cluster="sidecars", instance="1", mode="sidecar"}', values: 1x25}
      - {series: 'plimsoll_up{kafka_cluster="sidecars", instance="2"}', values: 1x25}
      - {series: 'plimsoll_exporter_info{kafka_cluster="sidecars", instance="2", mode="sidecar"}', values: 1x25}
      - {series: 'plimsoll_up{kafka_cluster="slow"}', values: 1x25}
      - {series: 'plimsoll_poll_interval_seconds{kafka_cluster="slow"}', values: 900x25}
      - {series: 'plimsoll_polls_total{kafka_cluster="slow"}', values: 1x14 2x10}
      - {series: 'plimsoll_last_poll_timestamp_seconds{kafka_cluster="slow"}', values: 0x14 900x10}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 25m

  - name: pages when Plimsoll has never been scraped
    interval: 1m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="k"}', values: _x12 1x5}
    promql_expr_test:
      - {expr: *down, eval_time: 11m, exp_samples: [{labels: '{}', value: 1}]}
      - {expr: *down, eval_time: 13m}

  - name: warns while a collector keeps failing, whatever the sidecars see
    interval: 1m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="k", instance="main"}', values: 1x35}
      - {series: 'plimsoll_brokers{kafka_cluster="k", instance="main"}', values: 3x35}
      - {series: 'plimsoll_collector_up{kafka_cluster="k", instance="main", collector="log_dirs"}', values: 0x19 1x15}
      - {series: 'plimsoll_collector_up{kafka_cluster="k", instance="main", collector="groups"}', values: 1 0x4 1x30}
      - {series: 'plimsoll_missing_right_info{kafka_cluster="k", collector="log_dirs", operation="Describe", resource="Cluster"}', values: 1x19}
      - {series: 'plimsoll_up{kafka_cluster="k", instance="sidecar"}', values: 1x35}
      - {series: 'plimsoll_exporter_info{kafka_cluster="k", instance="sidecar", mode="sidecar"}', values: 1x35}
      - {series: 'plimsoll_collector_up{kafka_cluster="k", instance="sidecar", collector="log_dirs"}', values: 1x35}
    alert_rule_test:
      - alertname: PlimsollPartlyBlind
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, kafka_cluster: k, collector: log_dirs}
            exp_annotations:
              summary: Plimsoll's log_dirs collector could not read all of k for over 15 min.
              description: >-
                Alerts that need its figures may not fire. It lacks the ACL Describe on Cluster.
                Its status page has the error, and what to run.
              runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#plimsollpartlyblind
              status_url: http://localhost:10308/?cluster=k
      - {alertname: PlimsollPartlyBlind, eval_time: 32m}

  - name: names a scrape label that hides one of Plimsoll's, and a Plimsoll that is older than its rules
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_info{kafka_cluster="clash", job="j", group="production", exported_group="a"}', values: 1x12}
      - {series: 'plimsoll_group_info{kafka_cluster="clash", job="j", group="production", exported_group="b"}', values: 1x12}
      # With honor_labels, the groups keep their names.
      - {series: 'plimsoll_up{kafka_cluster="honoured", job="j", group="production"}', values: 1x12}
      - {series: 'plimsoll_group_info{kafka_cluster="honoured", job="j", group="a"}', values: 1x12}
      - {series: 'plimsoll_cluster_info{kafka_cluster="honoured", job="j", cluster_id="x"}', values: 1x12}
      - {series: 'plimsoll_groups_complete{kafka_cluster="honoured", job="j", exporter_scope="0/1"}', values: 0x12}
      - {series: 'plimsoll_cluster_info{kafka_cluster="old", job="j", cluster_id="y"}', values: 1x12}
    alert_rule_test:
      - alertname: PlimsollMisconfigured
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, reason: label_clash, kafka_cluster: clash, job: j, label: group}
            exp_annotations:
              summary: The scrape label group hides Plimsoll's own, so alerts about clash are wrong.
              description: Remove the label group from the targets of the scrape job j, or give it another name, such as target_group.
              runbook_url: &runbook https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#plimsollmisconfigured
          - exp_labels: {severity: critical, reason: no_verdicts, kafka_cluster: old, job: j}
            exp_annotations:
              summary: "No consumer group of old can page: series that the rules need are missing."
              description: >-
                The scrape job j brings no plimsoll_groups_complete. Upgrade Plimsoll to the release that these rules came with,
                and make sure that no relabelling drops its series.
              runbook_url: *runbook
