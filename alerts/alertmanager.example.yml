# One incident, one page. Replace the webhooks with your pager's and your ticket queue's receivers,
# and `payments` with the values that Plimsoll's config gives the `team` label.
route:
  receiver: kafka-tickets
  group_by: [kafka_cluster, alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    - matchers: [severity="info"]
      receiver: nobody

    # Everything about one consumer group is one incident, and goes to its team if it has one.
    - matchers: [group!=""]
      group_by: [kafka_cluster, group]
      routes: &by_team
        - matchers: [team="payments", severity="critical"]
          receiver: payments-pager
        - matchers: [team="payments"]
          receiver: payments-tickets
        - matchers: [severity="critical"]
          receiver: kafka-pager

    # So is a topic whose producer is silent, or that takes dead letters.
    - matchers: [alertname=~"KafkaTopicSilent|KafkaDeadLetters"]
      group_by: [kafka_cluster, topic]
      routes: *by_team

    - matchers: [team="payments", severity="warning"]
      receiver: payments-tickets

    # A disk fills, its broker dies and partitions go offline: that is one incident too.
    - matchers: [severity="critical"]
      receiver: kafka-pager
      group_by: [kafka_cluster]

inhibit_rules:
  # For one directory, only the most advanced stage speaks.
  - source_matchers: [alertname=~"KafkaLogDirOffline|KafkaDiskAlmostFull"]
    target_matchers: [alertname=~"KafkaDiskUsageHigh|KafkaDiskFillingUp|KafkaDiskOvercommitted"]
    equal: [namespace, kafka_cluster, broker, dir]
  - source_matchers: [alertname="KafkaDiskUsageHigh"]
    target_matchers: [alertname=~"KafkaDiskFillingUp|KafkaDiskOvercommitted"]
    equal: [namespace, kafka_cluster, broker, dir]
  - source_matchers: [alertname="KafkaDiskFillingUp", severity="critical"]
    target_matchers: [alertname=~"KafkaDiskFillingUp|KafkaDiskOvercommitted", severity="warning"]
    equal: [namespace, kafka_cluster, broker, dir]

  # Likewise for one group. These alerts can also be warnings, and a warning must not silence a page.
  - source_matchers: [alertname="KafkaRecordsLost"]
    target_matchers: [alertname=~"KafkaRecordsExpiring|KafkaGroupLate|KafkaLagGrowing"]
    equal: [namespace, kafka_cluster, group, severity]
  - source_matchers: [alertname="KafkaRecordsExpiring"]
    target_matchers: [alertname=~"KafkaGroupLate|KafkaLagGrowing"]
    equal: [namespace, kafka_cluster, group, severity]
  - source_matchers: [alertname="KafkaGroupLate"]
    target_matchers: [alertname="KafkaLagGrowing"]
    equal: [namespace, kafka_cluster, group, severity]
  - source_matchers: [alertname="KafkaGroupLate"]
    target_matchers: [alertname=~"KafkaGroupRebalancingOften|KafkaGroupStopped"]
    equal: [namespace, kafka_cluster, group]

  # Causes silence their effects.
  - source_matchers: [alertname="KafkaConnectTaskFailed"]
    target_matchers: [alertname=~"KafkaGroupLate|KafkaLagGrowing"]
    equal: [namespace, kafka_cluster, group, severity]
  - source_matchers: [alertname="KafkaConnectTaskFailed"]
    target_matchers: [alertname=~"KafkaGroupStopped|KafkaGroupMissing|KafkaGroupRebalancingOften"]
    equal: [namespace, kafka_cluster, group]
  - source_matchers: [alertname=~"KafkaLogDirOffline|KafkaDiskAlmostFull"]
    target_matchers: [alertname=~"KafkaBrokerDown|KafkaDiskUsageUnknown"]
    equal: [namespace, kafka_cluster, broker]
  - source_matchers: [alertname=~"KafkaLogDirOffline|KafkaDiskAlmostFull|KafkaBrokerDown"]
    target_matchers: [alertname="KafkaProbeFailing"]
    equal: [namespace, kafka_cluster, broker]
  - source_matchers: [alertname=~"KafkaPartitionsOffline|KafkaUnderMinIsr|KafkaLogDirOffline|KafkaBrokerDown"]
    target_matchers: [alertname=~"KafkaUnderReplicated|PlimsollPartlyBlind"]
    equal: [namespace, kafka_cluster]
  # Consumers cannot read a partition that has no leader, so their teams are left asleep.
  - source_matchers: [alertname="KafkaPartitionsOffline"]
    target_matchers: [alertname=~"KafkaUnderMinIsr|KafkaGroupLate|KafkaLagGrowing"]
    equal: [namespace, kafka_cluster]
  # Nor can producers write to a partition that is offline, or short of replicas.
  - source_matchers: [alertname=~"KafkaPartitionsOffline|KafkaUnderMinIsr"]
    target_matchers: [alertname="KafkaTopicSilent"]
    equal: [namespace, kafka_cluster]
  - source_matchers: [alertname="KafkaDiskUsageUnknown"]
    target_matchers: [alertname="PlimsollPartlyBlind", collector="log_dirs"]
    equal: [namespace, kafka_cluster]
  # PlimsollDown silences no page: the ones that are open may be the reason for it.
  - source_matchers: [alertname="PlimsollDown"]
    target_matchers: [alertname=~"PlimsollPartlyBlind|KafkaDiskUsageUnknown|KafkaBrokerDown"]
    equal: [namespace, kafka_cluster]

receivers:
  - name: nobody
  - name: kafka-pager
    webhook_configs: [{url: "http://127.0.0.1:5001/kafka-pager"}]
  - name: kafka-tickets
    webhook_configs: [{url: "http://127.0.0.1:5001/kafka-tickets"}]
  - name: payments-pager
    webhook_configs: [{url: "http://127.0.0.1:5001/payments-pager"}]
  - name: payments-tickets
    webhook_configs: [{url: "http://127.0.0.1:5001/payments-tickets"}]
