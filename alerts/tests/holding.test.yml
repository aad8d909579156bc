# What may end a group's page, and what may not.
rule_files: [../*.rules.yml]
evaluation_interval: 1m

tests:
  - name: keeps one page with the same labels through a restart on another node, and for a pair
    interval: 1m
    input_series:
      - series: plimsoll_group_problem{namespace="n", kafka_cluster="k", group="g", reason="late", state="page", team="payments", pod="a", zone="x"}
        values: 1x19 stale
      - series: plimsoll_group_problem{namespace="n", kafka_cluster="k", group="g", reason="late", state="page", team="payments", pod="b", zone="y"}
        values: _x27 1x23
      - series: plimsoll_group_problem{namespace="n", kafka_cluster="k", group="g", reason="late", state="page", team="payments", pod="c", zone="z"}
        values: _x30 1x20
    promql_expr_test:
      - expr: sum without (alertname, alertstate, severity) (count_over_time(ALERTS{alertstate="firing", group="g"}[45m]) >= bool 45)
        eval_time: 49m
        exp_samples:
          - {labels: '{namespace="n", kafka_cluster="k", group="g", team="payments", zone="x"}', value: 1}

  - name: gives the next page the labels that the group has by then
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="late", state="page", team="old"}', values: 1x3 stale}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="g", reason="late", state="page", team="new"}', values: _x10 1x3}
      - {series: 'plimsoll_group_info{kafka_cluster="k", group="g"}', values: 1x13}
    promql_expr_test:
      - {expr: &teams 'count by (team) (ALERTS{alertname="KafkaGroupLate"})', eval_time: 4m}
      - {expr: *teams, eval_time: 12m, exp_samples: [{labels: '{team="new"}', value: 1}]}

  - name: keeps a configured service label and drops the scrape's
    interval: 1m
    input_series:
      - {series: 'plimsoll_up{kafka_cluster="k", instance="i"}', values: 1x3}
      - series: plimsoll_group_problem{kafka_cluster="k", group="a", reason="late", state="page", exporter_scope="0/1", instance="i", service="checkout"}
        values: 1x3
      - {series: 'plimsoll_group_info{kafka_cluster="k", group="a", instance="i", service="checkout"}', values: 1x3}
      - {series: 'plimsoll_up{kafka_cluster="k", service="plimsoll", endpoint="http"}', values: 1x3}
      - series: plimsoll_group_problem{kafka_cluster="k", group="b", reason="late", state="page", exporter_scope="0/1", service="plimsoll", endpoint="http"}
        values: 1x3
      - {series: 'plimsoll_group_info{kafka_cluster="k", group="b", service="plimsoll", endpoint="http"}', values: 1x3}
    promql_expr_test:
      - expr: count without (alertname, alertstate, severity) (ALERTS{alertname="KafkaGroupLate", alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{kafka_cluster="k", group="a", service="checkout"}', value: 1}
          - {labels: '{kafka_cluster="k", group="b"}', value: 1}

  - name: ends a page on a complete reading from any replica, once nothing holds it
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="recovers", reason="late", state="page"}', values: 1x3 stale}
      - {series: 'plimsoll_group_info{kafka_cluster="k", group="recovers", instance="a"}', values: 1x15}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="incomplete", reason="late", state="page"}', values: 1x3 stale}
      - {series: 'plimsoll_group_info{kafka_cluster="k", group="incomplete", instance="a"}', values: 1x15}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="one-replica-sees-all", reason="late", state="page"}', values: 1x3 stale}
      - {series: 'plimsoll_group_info{kafka_cluster="k", group="one-replica-sees-all", instance="a"}', values: 1x15}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="now-only-warns", reason="late", state="page"}', values: 1x3 stale}
      - {series: 'plimsoll_group_info{kafka_cluster="k", group="now-only-warns", instance="a"}', values: 1x15}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="recovers", reason="late", state="hold"}', values: _x4 1x5 stale}
      - {series: 'plimsoll_group_pages_held{kafka_cluster="k", group="incomplete", instance="a"}', values: 1x15}
      - {series: 'plimsoll_group_pages_held{kafka_cluster="k", group="one-replica-sees-all", instance="a"}', values: 1x15}
      - {series: 'plimsoll_group_info{kafka_cluster="k", group="one-replica-sees-all", instance="b"}', values: 1x15}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="now-only-warns", reason="late", state="ticket"}', values: _x4 1x11}
    promql_expr_test:
      - expr: &groups count by (group) (ALERTS{alertname="KafkaGroupLate", severity="critical"})
        eval_time: 9m
        exp_samples: [{labels: '{group="recovers"}', value: 1}, &incomplete {labels: '{group="incomplete"}', value: 1}]
      - {expr: *groups, eval_time: 10m, exp_samples: [*incomplete]}

  - name: ends a page for a deleted group, but not for one that cannot be seen
    interval: 1m
    input_series:
      - {series: 'plimsoll_group_problem{kafka_cluster="deleted", group="g", reason="late", state="page", exporter_scope="0/1"}', values: 1x5 stale}
      - {series: 'plimsoll_group_info{kafka_cluster="deleted", group="g"}', values: 1x5 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="deleted", exporter_scope="0/1"}', values: 1x25}

      - series: plimsoll_group_problem{kafka_cluster="listing-fails", group="g", reason="late", state="page", exporter_scope="0/1"}
        values: 1x5 stale
      - {series: 'plimsoll_group_info{kafka_cluster="listing-fails", group="g"}', values: 1x5 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="listing-fails", exporter_scope="0/1"}', values: 1x5 0x19}

      - series: plimsoll_group_problem{kafka_cluster="sidecar-left", group="g", reason="late", state="page", exporter_scope="0/1"}
        values: 1x5 stale
      - {series: 'plimsoll_group_info{kafka_cluster="sidecar-left", group="g"}', values: 1x5 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="sidecar-left", exporter_scope="0/1"}', values: 1x5 stale}
      - {series: 'plimsoll_up{kafka_cluster="sidecar-left", instance="sidecar"}', values: 1x25}

      - series: plimsoll_group_problem{kafka_cluster="shard-dies", group="g", reason="late", state="page", exporter_scope="1/2"}
        values: 1x5 stale
      - {series: 'plimsoll_group_info{kafka_cluster="shard-dies", group="g"}', values: 1x5 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="shard-dies", exporter_scope="1/2"}', values: 1x5 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="shard-dies", exporter_scope="0/2"}', values: 1x25}

      - series: plimsoll_group_problem{kafka_cluster="deleted-while-down", group="g", reason="late", state="page", exporter_scope="0/1"}
        values: 1x5 stale
      - {series: 'plimsoll_group_info{kafka_cluster="deleted-while-down", group="g"}', values: 1x5 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="deleted-while-down", exporter_scope="0/1", instance="old"}', values: 1x5 stale}
      - {series: 'plimsoll_groups_complete{kafka_cluster="deleted-while-down", exporter_scope="0/1", instance="new"}', values: _x15 0x4 1x5}
    promql_expr_test:
      - expr: &late count by (kafka_cluster) (ALERTS{alertname="KafkaGroupLate", alertstate="firing"})
        eval_time: 14m
        exp_samples:
          - &listing {labels: '{kafka_cluster="listing-fails"}', value: 1}
          - &sidecar {labels: '{kafka_cluster="sidecar-left"}', value: 1}
          - &shard {labels: '{kafka_cluster="shard-dies"}', value: 1}
          - {labels: '{kafka_cluster="deleted-while-down"}', value: 1}
      - {expr: *late, eval_time: 25m, exp_samples: [*listing, *sidecar, *shard]}

  # The recorded series stand for what Prometheus wrote before it stopped.
  - name: picks up its pages and its services after Prometheus has been down
    interval: 1m
    input_series:
      - {series: 'group:plimsoll_idle_allowance_seconds:min{kafka_cluster="k", group="stopped-meanwhile"}', values: 0 stale}
      - {series: 'plimsoll_group_wait_seconds{kafka_cluster="k", group="stopped-meanwhile"}', values: _x15 900+60x5}
      - {series: 'plimsoll_group_problem{kafka_cluster="k", group="stopped-meanwhile", reason="late", state="undecided"}', values: _x15 1x5}
      - {series: 'log_dir:plimsoll_high:latch{kafka_cluster="k", broker="1", dir="/a"}', values: 0.8 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"Kafka.*"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="KafkaGroupLate"}', value: 1}
          - {labels: '{alertname="KafkaDiskUsageHigh"}', value: 1}
