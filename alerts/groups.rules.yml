# Consumer groups. Plimsoll decides what is wrong with a group and whether that may page, and exports it as
# plimsoll_group_problem. These rules add the thresholds, and a memory that outlasts Plimsoll.
# docs/alerts.md explains the conventions of these files.
groups:
  - name: plimsoll-group-pages
    rules:
      # Each problem once, however many replicas report it, with the labels that the config gives the group.
      # `service` is dropped only where it is the scrape's label.
      - record: group:plimsoll_problem:timestamp
        expr: |
          time() + 0 * topk by (namespace, kafka_cluster, group, topic, reason, state) (
            1,
            max without (job, instance, pod, container, endpoint, node, service) (
              0 * plimsoll_group_problem and on (job, instance, service) plimsoll_up
            )
            or max without (job, instance, pod, container, endpoint, node) (
              0 * plimsoll_group_problem unless on (job, instance, service) plimsoll_up
            )
          )
          and on (namespace, kafka_cluster, group, topic, reason, state) (
            plimsoll_group_problem{reason!~"growing|expiring|rebalancing"}
            or plimsoll_group_problem{reason="growing"} > 60 # threshold: lagGrowingSeconds
            or plimsoll_group_problem{reason="growing"} and on (namespace, kafka_cluster, group) plimsoll_group_objective_configured
            or plimsoll_group_problem{reason="expiring"} < 3600 # threshold: retentionMarginSeconds
            or plimsoll_group_problem{reason="rebalancing"} >= 3 # threshold: rebalancesPerTenMinutes
          )

      # The problems that page. After a restart, Plimsoll cannot tell a service that has died from a group
      # that nobody needs. What it knew in the last two days then decides.
      - record: group:plimsoll_page:start
        expr: |
          max without (state) (
            group:plimsoll_problem:timestamp{state="page"}
            or group:plimsoll_problem:timestamp{state="undecided", reason!="stopped"}
              and on (namespace, kafka_cluster, group) (
                max by (namespace, kafka_cluster, group) (plimsoll_group_wait_seconds)
                >= last_over_time(group:plimsoll_idle_allowance_seconds:min[2d])
              )
          )

      # 1 starts a page and 0 ends it. Without data there is neither, so the page stays as it was.
      # A page ends when its group has recovered, or is deleted, or its cluster has a new name.
      - record: group:plimsoll_page:latch
        expr: |
          0 * group:plimsoll_page:start + 1
          or 0 * last_over_time(group:plimsoll_page:start[6h])
            and on (namespace, kafka_cluster, group) (
              plimsoll_group_info unless on (namespace, kafka_cluster, group, job, instance) plimsoll_group_pages_held
            )
            unless on (namespace, kafka_cluster, group, reason) group:plimsoll_problem:timestamp{state!="ticket"}
          or 0 * last_over_time(group:plimsoll_page:start[6h])
            and on (namespace, kafka_cluster, exporter_scope) plimsoll_groups_complete == 1
            unless on (namespace, kafka_cluster, group) (plimsoll_group_info or last_over_time(plimsoll_group_problem[90s]))
          or 0 * last_over_time(group:plimsoll_page:start[6h])
            and on (namespace, kafka_cluster) kafka_cluster:plimsoll_renamed:timestamp

      # If the scrape's labels change while a page is open, `bottomk` keeps the ones that it began with.
      # A group's name can hold anything, so the suggested command quotes it. A name that starts with a dash, or has a
      # control character, is left out, and the command then lists every group.
      - alert: KafkaGroupLate
        expr: |
          max without (reason, exporter_scope) (bottomk by (namespace, kafka_cluster, group) (
            1,
            min_over_time(group:plimsoll_page:start{reason="late"}[6h])
            and last_over_time(group:plimsoll_page:latch{reason="late"}[6h]) == 1
          ))
        labels:
          severity: critical
        annotations: &late
          summary: >-
            {{ $group := printf "{namespace=%q,kafka_cluster=%q,group=%q}" $labels.namespace $labels.kafka_cluster $labels.group -}}
            {{ $labels.group }}
            {{ with printf "round(max(plimsoll_group_wait_seconds%s))" $group | query -}}
            {{ if printf "plimsoll_group_wait_seconds%s <= plimsoll_group_lag_objective_seconds%s" $group $group | query }}has caught up, and {{ end -}}
            is {{ . | first | value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }} behind
            {{- with printf "plimsoll_group_lag_objective_seconds%s" $group | query }}
            (limit: {{ . | first | value | humanizeDuration | reReplaceAll "m 0s$" " min" }}){{ end }}.
            {{- else -}}
            was late at the last reading.
            {{- end }}
          # A crash loop is stopped, stalled and rebalancing by turns, and is known by the rebalances during its wait.
          description: &cause >-
            {{ $cluster := printf "{namespace=%q,kafka_cluster=%q}" $labels.namespace $labels.kafka_cluster -}}
            {{ $group := printf "{namespace=%q,kafka_cluster=%q,group=%q}" $labels.namespace $labels.kafka_cluster $labels.group -}}
            {{ $status := "" }}{{ with printf "plimsoll_group_status%s" $group | query }}{{ $status = . | first | label "status" }}{{ end -}}
            {{ $byOne := "" }}{{ with printf "plimsoll_group_off_by_one_info%s" $group | query }}{{ $byOne = . | first | label "certainty" }}{{ end -}}
            {{ $isActive := printf "plimsoll_group_problem%s and plimsoll_group_problem{reason=~'late|growing|expiring',state!='hold'}" $group | query -}}
            {{ $isSink := match "^connect-." $labels.group -}}
            {{ $waited := 60.0 }}{{ with printf "clamp(plimsoll_group_wait_seconds%s, 60, 1800)" $group | query }}{{ $waited = . | first | value }}{{ end -}}
            Group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }}
            {{ if printf "plimsoll_group_problem%s and plimsoll_group_problem{reason='offsets_expired'}" $group | query -}}
            has not recovered: its offsets have expired. Set them before you start it, or by default it skips its backlog.
            {{- else if and (not $status) (printf "plimsoll_groups_complete%s == 1 unless on () plimsoll_shards%s" $cluster $cluster | query) -}}
            is not listed any more. If it was deleted, this alert ends by itself.
            {{- else if not $status -}}
            cannot be read now. This alert stays open until it can.
            {{- else if and (eq $status "ok") (not $isActive) -}}
            is healthy again. This alert ends by itself within minutes.
            {{- else if and (eq $status "unknown") (not $isActive) (printf "plimsoll_group_wait_seconds%s <= plimsoll_group_lag_objective_seconds%s and plimsoll_group_unknown_partitions%s == 0" $group $group $group | query) -}}
            is within its limit now. This alert ends by itself if it stays there.
            {{- else -}}
            {{ if eq $byOne "likely" -}}
            lags by one record for ever. Its client commits the offset of the last record that it has read, and must commit the next offset.
            {{ else if and (eq $status "stopped" "stalled" "rebalancing") (printf "max(increase(plimsoll_group_rebalances_total%s[%.0fs])) >= 3" $group $waited | query) -}}
            makes no progress, and its members keep joining again. Look for a consumer that crashes and restarts.
            {{ else if and (match "^mirror:" $labels.group) (eq $status "stopped" "stalled" "unknown") -}}
            is a MirrorMaker flow. Check that MirrorMaker and the target cluster run, and look in its log for a failed task.
            {{ else if and (match "^mirror:" $labels.group) (eq $status "growing" "behind" "ok") -}}
            is a MirrorMaker flow that copies too slowly. Check the link to the target cluster before you raise tasks.max.
            {{ else if and $isSink (eq $status "stopped") -}}
            has stopped. By its name it is a Kafka Connect sink: ask Connect for the connector's status, and restart a task that has failed.
            {{ else if eq $status "stopped" -}}
            has stopped, and has no members. Start its consumer.
            {{ else if $byOne -}}
            has only the last record left to read. Either its client commits the offset of the last record read instead of the next offset, or it fails on that record.
            {{ else if and $isSink (eq $status "stalled") -}}
            is stuck on a partition. By its name it is a Kafka Connect sink: see if the connector is paused, or a task keeps retrying a write.
            {{ else if eq $status "stalled" -}}
            is stuck on a partition. Look in the consumer's log for a poison record, or restart a member that hangs.
            {{ else if eq $status "blocked" -}}
            is blocked by an open transaction. Fix the producer, not the consumer.
            {{ else if eq $status "rebalancing" -}}
            keeps rebalancing. Look for a member that keeps leaving.
            {{ else if eq $status "losing_data" -}}
            is losing records. Raise the topic's retention, then get the consumer going.
            {{ else if eq $status "catching_up" -}}
            is catching up. Let it run.
            {{ else if eq $status "growing" "behind" "ok" -}}
            is too slow.
            {{- with printf "max(plimsoll_group_consumption_records_per_second%s)" $group | query }} It reads {{ . | first | value | humanize }} records/s
            {{- with printf "max(plimsoll_group_inflow_records_per_second%s)" $group | query }} and {{ . | first | value | humanize }} arrive{{ end }}.{{ end }}
            {{ if $isSink }}Check the system that this Kafka Connect sink writes to before you raise tasks.max.
            {{- else }}Check its database and other dependencies before you add consumers.{{ end }}
            {{ else -}}
            has no known cause yet. Check that its {{ if $isSink }}Kafka Connect tasks{{ else }}consumers{{ end }} run.
            {{ end -}}
            {{ with printf "plimsoll_group_worst_partition_info%s" $group | query }}{{ $worst := (first .).Labels -}}
            Worst partition: {{ $worst.topic }}/{{ $worst.worst_partition }}
            {{- if $worst.client_id }}, owned by {{ printf "%q on %q" $worst.client_id $worst.client_host }}{{ end }}. {{ end -}}
            {{ with printf "round(min(plimsoll_group_retention_margin_seconds%s)) < 6 * 3600" $group | query -}}
            Retention may delete unread records in {{ . | first | value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }}. {{ end -}}
            Run: plimsoll lag
            {{- if match "^[^\\pC-]\\PC*$" $labels.group }} {{ $labels.group | reReplaceAll "['\\\\]" "'\\$0'" | reReplaceAll "^.*[^\\w.:-].*$" "'$0'" }}{{ end }}
            --exporter-url http://localhost:10308/
            --cluster {{ $labels.kafka_cluster | reReplaceAll "['\\\\]" "'\\$0'" | reReplaceAll "^.*[^\\w.:-].*$" "'$0'" }}
            {{- end }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkagrouplate
          status_url: &group_page >-
            http://localhost:10308/?cluster={{ urlquery $labels.kafka_cluster }}&group={{ urlquery $labels.group }}

      - alert: KafkaLagGrowing
        expr: |
          max without (reason, exporter_scope) (bottomk by (namespace, kafka_cluster, group) (
            1,
            min_over_time(group:plimsoll_page:start{reason="growing"}[6h])
            and last_over_time(group:plimsoll_page:latch{reason="growing"}[6h]) == 1
          ))
        labels:
          severity: critical
        annotations: &growing
          summary: >-
            {{ $group := printf "{namespace=%q,kafka_cluster=%q,group=%q}" $labels.namespace $labels.kafka_cluster $labels.group -}}
            {{ $labels.group }}
            {{ with printf "round(max(plimsoll_group_wait_seconds%s))" $group | query -}}
            {{ if printf "plimsoll_group_problem%s and plimsoll_group_problem{reason='growing',state!='hold'}" $group | query -}}
            keeps falling behind, and {{ else if le (. | first | value) 60.0 }}has caught up, and {{ else }}fell behind, and {{ end -}}
            is {{ . | first | value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }} behind now
            {{- with printf "plimsoll_group_lag_objective_seconds%s" $group | query }}
            (limit: {{ . | first | value | humanizeDuration | reReplaceAll "m 0s$" " min" }}){{ end }}.
            {{- else -}}
            was falling behind at the last reading.
            {{- end }}
          description: *cause
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkalaggrowing
          status_url: *group_page

      - alert: KafkaRecordsExpiring
        expr: |
          max without (reason, exporter_scope) (bottomk by (namespace, kafka_cluster, group) (
            1,
            min_over_time(group:plimsoll_page:start{reason="expiring"}[6h])
            and last_over_time(group:plimsoll_page:latch{reason="expiring"}[6h]) == 1
          ))
        labels:
          severity: critical
        annotations: &expiring
          summary: >-
            {{ $group := printf "{namespace=%q,kafka_cluster=%q,group=%q}" $labels.namespace $labels.kafka_cluster $labels.group -}}
            {{ with printf "round(min(plimsoll_group_retention_margin_seconds%s < plimsoll_group_wait_seconds%s)) < 6 * 3600" $group $group | query -}}
            Retention may delete unread records of {{ $labels.group }} in
            {{ . | first | value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }}. Raise it now.
            {{- else -}}
            {{ if printf "plimsoll_group_retention_margin_seconds%s or plimsoll_group_lag_records%s == 0" $group $group | query -}}
            The unread records of {{ $labels.group }} are safe from retention again.
            {{- else -}}
            Retention was about to delete unread records of {{ $labels.group }} at the last reading.
            {{- end }}{{ end }}
          description: *cause
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkarecordsexpiring
          status_url: *group_page

      - alert: KafkaRecordsLost
        expr: |
          max without (reason, exporter_scope) (bottomk by (namespace, kafka_cluster, group) (
            1,
            min_over_time(group:plimsoll_page:start{reason="losing"}[6h])
            and last_over_time(group:plimsoll_page:latch{reason="losing"}[6h]) == 1
          ))
        labels:
          severity: critical
        annotations: &lost
          summary: >-
            {{ $group := printf "{namespace=%q,kafka_cluster=%q,group=%q}" $labels.namespace $labels.kafka_cluster $labels.group -}}
            {{ $labels.group }}
            {{ with printf "sum(max by (topic) (plimsoll_group_topic_lost_records%s or plimsoll_group_topic_ahead_records%s))" $group $group | query -}}
            is missing {{ . | first | value | printf "%.0f" }} records.
            {{- else -}}
            has missed records earlier, and no loss shows now.
            {{- end }}
          description: >-
            {{ $group := printf "{namespace=%q,kafka_cluster=%q,group=%q}" $labels.namespace $labels.kafka_cluster $labels.group -}}
            Work out what group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }} has missed.
            {{ range printf "topk(3, max by (topic) (plimsoll_group_topic_lost_records%s))" $group | query -}}
            Retention deleted {{ printf "%.0f" .Value }} unread records of {{ .Labels.topic }}; raise it to stop the loss. {{ end -}}
            {{ range printf "topk(3, max by (topic) (plimsoll_group_topic_ahead_records%s))" $group | query -}}
            Its commit on {{ .Labels.topic }} is {{ printf "%.0f" .Value }} past the end; reset it. {{ end -}}
            Run: plimsoll lag
            {{- if match "^[^\\pC-]\\PC*$" $labels.group }} {{ $labels.group | reReplaceAll "['\\\\]" "'\\$0'" | reReplaceAll "^.*[^\\w.:-].*$" "'$0'" }}{{ end }}
            --exporter-url http://localhost:10308/
            --cluster {{ $labels.kafka_cluster | reReplaceAll "['\\\\]" "'\\$0'" | reReplaceAll "^.*[^\\w.:-].*$" "'$0'" }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkarecordslost
          status_url: *group_page

  - name: plimsoll-group-tickets
    rules:
      # The problems that get a ticket, each with the labels that it began with.
      - record: group:plimsoll_ticket:timestamp
        expr: |
          max without (state, exporter_scope) (bottomk by (namespace, kafka_cluster, group, topic, reason) (
            1, min_over_time(group:plimsoll_problem:timestamp{state="ticket"}[6h])
          ))
          and on (namespace, kafka_cluster, group, topic, reason) (
            group:plimsoll_problem:timestamp{state="ticket"} or group:plimsoll_problem:timestamp{reason="stopped"}
          )

      # The four pages again, for groups that may only warn.
      - alert: KafkaGroupLate
        expr: max without (reason) (group:plimsoll_ticket:timestamp{reason="late"})
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations: *late
      - alert: KafkaLagGrowing
        expr: max without (reason) (group:plimsoll_ticket:timestamp{reason="growing"})
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations: *growing
      - alert: KafkaRecordsExpiring
        expr: max without (reason) (group:plimsoll_ticket:timestamp{reason="expiring"})
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations: *expiring
      - alert: KafkaRecordsLost
        expr: max without (reason) (group:plimsoll_ticket:timestamp{reason="losing"})
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations: *lost

      # `for` outlasts the rebalances of a rolling deployment.
      - alert: KafkaGroupRebalancingOften
        expr: max without (reason) (group:plimsoll_ticket:timestamp{reason="rebalancing"})
        for: 20m
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} has kept rebalancing for over 20 min."
          description: >-
            Group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }} may repeat uncommitted work at each
            rebalance. Look for a member that crashes or exceeds max.poll.interval.ms.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkagrouprebalancingoften
          status_url: *group_page

      - alert: KafkaGroupNotCommitting
        expr: max without (reason) (group:plimsoll_ticket:timestamp{reason="not_committing"})
        for: 15m
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} did not commit for over 15 min, so its lag cannot be seen."
          description: >-
            Group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }} owns partitions that hold records.
            Make it commit offsets, or nothing will page when it falls behind.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkagroupnotcommitting
          status_url: *group_page

      - alert: KafkaTopicUnowned
        expr: max without (reason) (group:plimsoll_ticket:timestamp{reason="topic_unowned"})
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} did not read {{ $labels.topic }} for over 15 min."
          description: >-
            Group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }} runs, but no member owns partitions of
            {{ $labels.topic }} that have unread records.
            {{ if match "^connect-." $labels.group }}Ask Kafka Connect for a task that has failed{{ else }}Start that consumer{{ end }}
            or, if the group left the topic on purpose, delete its offsets there.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkatopicunowned
          status_url: *group_page

      - alert: KafkaGroupMissing
        expr: max without (reason) (group:plimsoll_ticket:timestamp{reason="missing"})
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} is named in Plimsoll's config, but had no offsets for over 15 min."
          description: >-
            Group {{ printf "%q" $labels.group }} never ran on {{ $labels.kafka_cluster }}, or its offsets expired,
            or its name is misspelt.
            {{- if match "^connect-." $labels.group }} Ask Kafka Connect for a task that failed before its first commit.{{ end }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkagroupmissing
          status_url: *group_page

      - alert: KafkaGroupAbandoned
        expr: |
          max without (reason, state, exporter_scope) (group:plimsoll_problem:timestamp{reason="abandoned"})
          unless on (namespace, kafka_cluster, group) group:plimsoll_page:start
        for: 15m
        keep_firing_for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.group }} seems to be out of use."
          description: >-
            Group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }} has no members and an old backlog.
            It does not page. Delete it if nobody needs it.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkagroupabandoned
          status_url: *group_page

  # One sample every five minutes keeps two days of memory cheap to read.
  - name: plimsoll-group-memory
    interval: 5m
    rules:
      # What Plimsoll last knew: 0 for a service, twice the period for a job, +Inf for a group that nobody needs.
      - record: group:plimsoll_idle_allowance_seconds:min
        expr: min by (namespace, kafka_cluster, group) (last_over_time(plimsoll_group_idle_allowance_seconds[330s]))

      # A group that Plimsoll cannot place gets this ticket, unless it is remembered: it then pages, or is not needed.
      - alert: KafkaGroupStopped
        expr: |
          max without (reason) (group:plimsoll_ticket:timestamp{reason="stopped"})
          or on (namespace, kafka_cluster, group) (
            max without (reason, state, exporter_scope) (group:plimsoll_problem:timestamp{reason="stopped", state="undecided"})
            unless on (namespace, kafka_cluster, group) last_over_time(group:plimsoll_idle_allowance_seconds:min[2d])
          )
        for: 10m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $group := printf "{namespace=%q,kafka_cluster=%q,group=%q}" $labels.namespace $labels.kafka_cluster $labels.group -}}
            {{ $labels.group }}
            {{ if printf "plimsoll_group_problem%s and plimsoll_group_problem{reason='stopped'}" $group | query -}}
            has stopped
            {{- with printf "round(max(plimsoll_group_wait_seconds%s))" $group | query }}, and is
            {{ . | first | value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }} behind{{ end }}
            {{- with printf "plimsoll_group_lag_objective_seconds%s" $group | query }}
            (limit: {{ . | first | value | humanizeDuration | reReplaceAll "m 0s$" " min" }}){{ end }}.
            {{- else -}}
            was stopped earlier, and does not show as stopped now.
            {{- end }}
          description: >-
            Group {{ printf "%q" $labels.group }} on {{ $labels.kafka_cluster }} does not page when it stops. If it should run,
            {{ if match "^connect-." $labels.group }}ask Kafka Connect for a task that has failed{{ else }}start it{{ end }},
            and name it in Plimsoll's config. If nobody needs it, delete it.
            Run: plimsoll lag
            {{- if match "^[^\\pC-]\\PC*$" $labels.group }} {{ $labels.group | reReplaceAll "['\\\\]" "'\\$0'" | reReplaceAll "^.*[^\\w.:-].*$" "'$0'" }}{{ end }}
            --exporter-url http://localhost:10308/
            --cluster {{ $labels.kafka_cluster | reReplaceAll "['\\\\]" "'\\$0'" | reReplaceAll "^.*[^\\w.:-].*$" "'$0'" }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkagroupstopped
          status_url: *group_page
