# Brokers and partitions. docs/alerts.md explains the conventions of these files.
groups:
  - name: plimsoll-cluster
    rules:
      # 1 starts a page and 0 ends it. Without data there is neither, so the page stays as it was.
      - record: kafka_cluster:plimsoll_offline:latch
        expr: |
          group by (namespace, kafka_cluster) (
            plimsoll_offline_partitions > 0 and plimsoll_offline_partitions offset 1m > 0
            and min_over_time(plimsoll_offline_partitions[1m]) > 0
          )
          or max by (namespace, kafka_cluster) (max_over_time(plimsoll_offline_partitions[90s])) == 0
          or 0 * max by (namespace, kafka_cluster) (kafka_cluster:plimsoll_renamed:timestamp)
      - record: kafka_cluster:plimsoll_under_min_isr:latch
        expr: |
          group by (namespace, kafka_cluster) (
            plimsoll_under_min_isr_partitions > 0 and plimsoll_under_min_isr_partitions offset 2m > 0
            and min_over_time(plimsoll_under_min_isr_partitions[2m]) > 0
          )
          or max by (namespace, kafka_cluster) (max_over_time(plimsoll_under_min_isr_partitions[90s])) == 0
          or 0 * max by (namespace, kafka_cluster) (kafka_cluster:plimsoll_renamed:timestamp)

      # In each alert, the first operand adds the labels that the config gives the cluster, if there are any.
      - alert: KafkaPartitionsOffline
        expr: |
          subject:plimsoll_cluster_labels:info{broker="", collector=""}
            and on (namespace, kafka_cluster) last_over_time(kafka_cluster:plimsoll_offline:latch[6h]) == 1
          or on (namespace, kafka_cluster) last_over_time(kafka_cluster:plimsoll_offline:latch[6h]) == 1
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ with printf "max(plimsoll_offline_partitions{namespace=%q,kafka_cluster=%q})" $labels.namespace $labels.kafka_cluster | query -}}
            {{ if . | first | value }}{{ . | first | value }} partitions of {{ $labels.kafka_cluster }} have no leader, and can be neither written nor read.
            {{- else }}All partitions of {{ $labels.kafka_cluster }} have a leader again.{{ end }}
            {{- else -}}
            Partitions of {{ $labels.kafka_cluster }} had no leader at the last reading.
            {{- end }}
          description: >-
            {{ if printf "max(plimsoll_offline_partitions{namespace=%q,kafka_cluster=%q}) == 0" $labels.namespace $labels.kafka_cluster | query -}}
            This alert ends by itself.
            {{- else -}}
            {{ range printf "topk(5, max by (broker) (plimsoll_broker_up{namespace=%q,kafka_cluster=%q}) == 0)" $labels.namespace $labels.kafka_cluster | query | sortByLabel "broker" -}}
            Broker {{ .Labels.broker }} does not answer. {{ end -}}
            Bring back the brokers or disks that hold these partitions.
            {{- end }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkapartitionsoffline

      - alert: KafkaUnderMinIsr
        expr: |
          subject:plimsoll_cluster_labels:info{broker="", collector=""}
            and on (namespace, kafka_cluster) last_over_time(kafka_cluster:plimsoll_under_min_isr:latch[6h]) == 1
          or on (namespace, kafka_cluster) last_over_time(kafka_cluster:plimsoll_under_min_isr:latch[6h]) == 1
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ with printf "max(plimsoll_under_min_isr_partitions{namespace=%q,kafka_cluster=%q})" $labels.namespace $labels.kafka_cluster | query -}}
            {{ if . | first | value }}{{ . | first | value }} partitions of {{ $labels.kafka_cluster }} are under min.insync.replicas, and refuse producers with acks=all.
            {{- else }}All partitions of {{ $labels.kafka_cluster }} have enough replicas in sync again.{{ end }}
            {{- else -}}
            Partitions of {{ $labels.kafka_cluster }} were under min.insync.replicas at the last reading.
            {{- end }}
          description: >-
            {{ if printf "max(plimsoll_under_min_isr_partitions{namespace=%q,kafka_cluster=%q}) == 0" $labels.namespace $labels.kafka_cluster | query -}}
            This alert ends by itself.
            {{- else -}}
            {{ range printf "topk(5, max by (broker) (plimsoll_broker_up{namespace=%q,kafka_cluster=%q}) == 0)" $labels.namespace $labels.kafka_cluster | query | sortByLabel "broker" -}}
            Broker {{ .Labels.broker }} does not answer. {{ end -}}
            Stop any rolling restart and bring back the missing brokers.
            {{- end }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaunderminisr

      - alert: KafkaBrokerDown
        expr: |
          (
            subject:plimsoll_cluster_labels:info{dir=""}
            or on (namespace, kafka_cluster, broker) group by (namespace, kafka_cluster, broker) (plimsoll_broker_up)
          )
          and on (namespace, kafka_cluster, broker) max by (namespace, kafka_cluster, broker) (plimsoll_broker_up) == 0
        for: 5m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Broker {{ $labels.broker }} of {{ $labels.kafka_cluster }} did not answer for over 5 min."
          description: Check whether its disk is full before you restart it.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkabrokerdown

      # The exporter already leaves out replicas that a reassignment is adding.
      - alert: KafkaUnderReplicated
        expr: |
          (
            subject:plimsoll_cluster_labels:info{broker="", collector=""}
            or on (namespace, kafka_cluster) group by (namespace, kafka_cluster) (plimsoll_under_replicated_partitions)
          )
          * on (namespace, kafka_cluster) group_left () max by (namespace, kafka_cluster) (plimsoll_under_replicated_partitions) > 0
        for: 10m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} partitions of {{ $labels.kafka_cluster }} had a replica out of sync for over 10 min."
          description: One more failure may stop writes to them. Look for a broker that is down or overloaded.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaunderreplicated
