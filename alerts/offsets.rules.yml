# Committed offsets that were reset. These rules read the series that groups.rules.yml records.
# docs/alerts.md explains the conventions of these files.
groups:
  - name: plimsoll-offsets
    rules:
      # Plimsoll reports a skip as a problem for 15 minutes. The counter is not used, because increase() misses a
      # skip that comes before the first scrape of a new exporter.
      - alert: KafkaRecordsSkipped
        expr: max without (reason) (group:plimsoll_ticket:timestamp{reason="skipped"})
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $group := printf "{namespace=%q,kafka_cluster=%q,group=%q,reason='skipped'}" $labels.namespace $labels.kafka_cluster $labels.group -}}
            {{ $labels.group }} skipped
            {{ with printf "max(last_over_time(plimsoll_group_problem%s[30m]))" $group | query }}{{ . | first | value | printf "%.0f" }} {{ end -}}
            unread records when its offsets were reset.
          description: >-
            The offsets of group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }} were moved forward while it had
            no members. If that was not meant, stop the group and move them back before retention deletes the records.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkarecordsskipped
          status_url: &group_page >-
            http://localhost:10308/?cluster={{ urlquery $labels.kafka_cluster }}&group={{ urlquery $labels.group }}
