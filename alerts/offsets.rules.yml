# Committed offsets that were reset, or that expire. These rules read the series that groups.rules.yml records.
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

  # The deadline is a day away, and eight days of memory are too dear to read every minute.
  - name: plimsoll-offsets-expiry
    interval: 5m
    rules:
      # A restarted Plimsoll takes every stopped group for unproven. One that it last knew as not needed stays quiet.
      # `keep_firing_for` covers the time that it then takes to date a group's stop again.
      - alert: KafkaOffsetsExpiring
        expr: |
          max without (reason) (group:plimsoll_ticket:timestamp{reason="offsets_expiring"})
          and on (namespace, kafka_cluster, group) (
            plimsoll_group_problem{reason="offsets_expiring"} < 86400 # threshold: offsetsExpirySeconds
          )
          unless on (namespace, kafka_cluster, group) (
            last_over_time(group:plimsoll_idle_allowance_seconds:min[8d]) == +Inf
            and on (namespace, kafka_cluster, group) plimsoll_group_paging_info{role="unproven"}
          )
        for: 15m
        keep_firing_for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $group := printf "{namespace=%q,kafka_cluster=%q,group=%q,reason='offsets_expiring'}" $labels.namespace $labels.kafka_cluster $labels.group -}}
            {{ with printf "round(min(plimsoll_group_problem%s), 60)" $group | query -}}
            Kafka may delete the offsets of {{ $labels.group }}
            {{ if gt (. | first | value) 0.0 }}in {{ . | first | value | humanizeDuration | reReplaceAll "m 0s$" " min" }}{{ else }}at any moment{{ end }}.
            {{- else -}}
            The offsets of {{ $labels.group }} were about to expire at the last reading.
            {{- end }}
          description: >-
            Group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }} has stopped. Without its offsets it skips its
            backlog, or reads everything again. Start it, or save its offsets. If nobody needs it, delete it.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaoffsetsexpiring
          status_url: *group_page

      - alert: KafkaOffsetsExpired
        expr: |
          max without (reason) (group:plimsoll_ticket:timestamp{reason="offsets_expired"})
          unless on (namespace, kafka_cluster, group) (
            last_over_time(group:plimsoll_idle_allowance_seconds:min[8d]) == +Inf
            and on (namespace, kafka_cluster, group) plimsoll_group_paging_info{role="unproven"}
          )
        keep_firing_for: 30m
        labels:
          severity: warning
        annotations:
          summary: "Kafka has deleted offsets of {{ $labels.group }}, which had stopped."
          description: >-
            Group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }} has not recovered: its lag can no longer be seen.
            Set its offsets before you start it, or by default it skips its whole backlog.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaoffsetsexpired
          status_url: *group_page
