# The end-to-end probe; silent unless it is switched on. docs/alerts.md explains the conventions of these files.
groups:
  - name: plimsoll-probe
    rules:
      # In each alert, the first operand adds the labels that the config gives the cluster, if there are any.
      # The lowest ratio, because a broker that serves one replica of Plimsoll is not the one at fault.
      # A broker that was removed on purpose has no plimsoll_broker_up.
      - alert: KafkaProbeFailing
        expr: |
          (
            subject:plimsoll_cluster_labels:info{dir="", broker!=""} and on (namespace, kafka_cluster, broker) plimsoll_broker_up
            or on (namespace, kafka_cluster, broker) group by (namespace, kafka_cluster, broker) (plimsoll_broker_up)
          )
          * on (namespace, kafka_cluster, broker) group_left () min by (namespace, kafka_cluster, broker) (
            sum without (stage) (rate(plimsoll_probe_failures_total[5m])) / rate(plimsoll_probe_attempts_total[5m])
          ) > 0.5 # threshold: probeFailures
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the probes of broker {{ $labels.broker }} of {{ $labels.kafka_cluster }} failed."
          description: Records could not be written to it and read back. Plimsoll's log says why; at the stage setup, the fault is in Plimsoll's own client.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaprobefailing

      - alert: KafkaProbeRecordsLost
        expr: |
          (
            subject:plimsoll_cluster_labels:info{dir="", broker!=""}
            or on (namespace, kafka_cluster, broker)
              group by (namespace, kafka_cluster, broker) (last_over_time(plimsoll_probe_lost_records_total[30m]))
          )
          and on (namespace, kafka_cluster, broker) increase(plimsoll_probe_lost_records_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Broker {{ $labels.broker }} of {{ $labels.kafka_cluster }} has lost records that it had acknowledged."
          description: Probe records are missing from its log. Check the topics that have no other replica.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaproberecordslost
