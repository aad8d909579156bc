# Silent topics, dead letters and Kafka Connect; quiet unless Plimsoll's config asks for them.
# docs/alerts.md explains the conventions of these files.
groups:
  - name: plimsoll-pipelines
    rules:
      # Each problem once, however many replicas report it. `service` is dropped only where it is the scrape's label.
      # Prometheus adds what happened before Plimsoll started: dead letters that came while it was down, and records
      # that it saw arrive on a topic whose timestamps make it look silent.
      - record: pipeline:plimsoll_problem:timestamp
        expr: |
          time() + 0 * topk by (namespace, kafka_cluster, topic, connect_cluster, connector, reason, state) (
            1,
            max without (job, instance, pod, container, endpoint, node, service) (
              0 * (plimsoll_topic_problem or plimsoll_connector_problem or plimsoll_topic_dead_letter_offsets)
              and on (job, instance, service) plimsoll_up
            )
            or max without (job, instance, pod, container, endpoint, node) (
              0 * (plimsoll_topic_problem or plimsoll_connector_problem or plimsoll_topic_dead_letter_offsets)
              unless on (job, instance, service) plimsoll_up
            )
          )
          and on (namespace, kafka_cluster, topic, connect_cluster, connector, reason, state) (
            plimsoll_connector_problem
            or plimsoll_topic_problem{reason!="silent"}
            or plimsoll_topic_dead_letter_offsets > on (namespace, kafka_cluster, topic) group_left ()
              min by (namespace, kafka_cluster, topic) (min_over_time(plimsoll_topic_dead_letter_offsets[15m]))
            or plimsoll_topic_problem{reason="silent"} unless on (namespace, kafka_cluster, topic) (
              time() - max by (namespace, kafka_cluster, topic) (max_over_time(plimsoll_topic_last_arrival_timestamp_seconds[1d]))
              <= max by (namespace, kafka_cluster, topic) (plimsoll_topic_max_silence_seconds)
            )
          )

      # 1 starts a page and 0 ends it. Without data there is neither, so the page stays as it was.
      # Until a subject is seen to be healthy, Plimsoll reports its problem with the state `hold`.
      - record: pipeline:plimsoll_page:latch
        expr: |
          0 * pipeline:plimsoll_problem:timestamp{state="page"} + 1
          or 0 * last_over_time(pipeline:plimsoll_problem:timestamp{state="page"}[6h])
            and on (namespace, kafka_cluster, exporter_scope) (
              plimsoll_groups_complete and on (kafka_cluster, job, instance) plimsoll_up == 1
            )
            unless on (namespace, kafka_cluster, connect_cluster)
              max by (namespace, kafka_cluster, connect_cluster) (plimsoll_connect_up) == 0
            unless on (namespace, kafka_cluster, topic, connect_cluster, connector, reason)
              last_over_time(pipeline:plimsoll_problem:timestamp{state!="ticket"}[90s])
          or 0 * last_over_time(pipeline:plimsoll_problem:timestamp{state="page"}[6h])
            and on (namespace, kafka_cluster) kafka_cluster:plimsoll_renamed:timestamp

      # If the labels change while a page is open, `bottomk` keeps the ones that it began with.
      - alert: KafkaTopicSilent
        expr: |
          max without (reason, state, exporter_scope) (bottomk by (namespace, kafka_cluster, topic) (
            1,
            min_over_time(pipeline:plimsoll_problem:timestamp{reason="silent", state="page"}[6h])
            and last_over_time(pipeline:plimsoll_page:latch{reason="silent"}[6h]) == 1
          ))
        labels:
          severity: critical
        annotations: &silent
          summary: >-
            {{ $topic := printf "{namespace=%q,kafka_cluster=%q,topic=%q}" $labels.namespace $labels.kafka_cluster $labels.topic -}}
            {{ $labels.topic }}
            {{ with printf "max(plimsoll_topic_max_silence_seconds%s)" $topic | query }}{{ $limit := . | first | value -}}
            {{ if printf "time() - plimsoll_topic_last_arrival_timestamp_seconds%s <= %f" $topic $limit | query -}}
            gets records again.
            {{- else -}}
            has had no record for
            {{ with printf "round(time() - max(plimsoll_topic_last_write_timestamp_seconds%s)) > %f" $topic $limit | query -}}
            {{ . | first | value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }}{{ else }}too long{{ end }}
            (limit: {{ $limit | humanizeDuration | reReplaceAll "m 0s$" " min" }}).
            {{- end }}{{ else -}}
            was silent at the last reading.
            {{- end }}
          description: >-
            Check that the producers of {{ $labels.topic }} on {{ $labels.kafka_cluster }} run, and read their logs.
            Its consumers have nothing to read, so they look healthy.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkatopicsilent
          status_url: &topic_page >-
            http://localhost:10308/?cluster={{ urlquery $labels.kafka_cluster }}&topic={{ urlquery $labels.topic }}

      # Its `group` label is that of the connector's consumer group, so Alertmanager makes one incident of both.
      - alert: KafkaConnectTaskFailed
        expr: |
          max without (reason, state, exporter_scope) (bottomk by (namespace, kafka_cluster, connect_cluster, connector) (
            1,
            min_over_time(pipeline:plimsoll_problem:timestamp{reason="task_failed", state="page"}[6h])
            and last_over_time(pipeline:plimsoll_page:latch{reason="task_failed"}[6h]) == 1
          ))
        labels:
          severity: critical
        annotations: &task_failed
          summary: >-
            {{ $connector := printf "namespace=%q,kafka_cluster=%q,connect_cluster=%q,connector=%q" $labels.namespace $labels.kafka_cluster $labels.connect_cluster $labels.connector -}}
            {{ with printf "count(group by (task) (plimsoll_connector_task_state{%s,state='failed'}))" $connector | query -}}
            The connector {{ $labels.connector }} has {{ . | first | value }} failed {{ if eq (. | first | value) 1.0 }}task{{ else }}tasks{{ end }}.
            {{- else }}{{ with printf "plimsoll_connector_state{%s}" $connector | query -}}
            The connector {{ $labels.connector }} {{ if eq (. | first | label "state") "failed" }}has failed{{ else }}had failed, and is {{ . | first | label "state" }} now{{ end }}.
            {{- else -}}
            The connector {{ $labels.connector }} had failed at the last reading.
            {{- end }}{{ end }}
          description: >-
            {{ $connect := printf "namespace=%q,kafka_cluster=%q,connect_cluster=%q" $labels.namespace $labels.kafka_cluster $labels.connect_cluster -}}
            {{ with printf "plimsoll_connector_task_state{%s,connector=%q,state='failed'}" $connect $labels.connector | query | sortByLabel "task" -}}
            Read why task {{ . | first | label "task" }} failed in the log of the worker {{ . | first | label "worker" | printf "%q" }}.
            {{- else }}Read why it failed in its worker's log.{{ end }}
            {{ with printf "round(max(plimsoll_group_wait_seconds{namespace=%q,kafka_cluster=%q,group=%q})) > 0" $labels.namespace $labels.kafka_cluster $labels.group | query -}}
            Its group is {{ . | first | value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }} behind. {{ end -}}
            Connect does not try again, so fix the cause and restart it.
            {{- with printf "plimsoll_connect_up{%s}" $connect | query }}
            Run: curl --fail -X POST '{{ . | first | label "url" | reReplaceAll "'" "%27" }}/connectors/{{ urlquery $labels.connector | reReplaceAll "[+]" "%20" }}/restart?includeTasks=true&onlyFailed=true'
            {{- end }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaconnecttaskfailed
          status_url: &cluster_page >-
            http://localhost:10308/?cluster={{ urlquery $labels.kafka_cluster }}

      # Only for a rule that says `page: true`.
      - alert: KafkaDeadLetters
        expr: |
          max without (reason, state, exporter_scope) (bottomk by (namespace, kafka_cluster, topic) (
            1,
            min_over_time(pipeline:plimsoll_problem:timestamp{reason="dead_letters", state="page"}[6h])
            and last_over_time(pipeline:plimsoll_page:latch{reason="dead_letters"}[6h]) == 1
          ))
        labels:
          severity: critical
        annotations: &dead_letters
          summary: >-
            {{ $labels.topic }} has taken
            {{ with printf "max(plimsoll_topic_problem{namespace=%q,kafka_cluster=%q,topic=%q,reason='dead_letters'})" $labels.namespace $labels.kafka_cluster $labels.topic | query -}}
            {{ . | first | value | printf "%.0f" }} {{ end }}new dead letters.
          description: >-
            An application on {{ $labels.kafka_cluster }} gave up on these records, and its group goes on without them.
            Read its log. Once it is fixed, send them to it again.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadeadletters
          status_url: *topic_page

      # The same three as warnings.
      - alert: KafkaDeadLetters
        expr: max without (reason, state, exporter_scope) (pipeline:plimsoll_problem:timestamp{reason="dead_letters", state="ticket"})
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations: *dead_letters
      - alert: KafkaTopicSilent
        expr: max without (reason, state, exporter_scope) (pipeline:plimsoll_problem:timestamp{reason="silent", state="ticket"})
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations: *silent
      - alert: KafkaConnectTaskFailed
        expr: max without (reason, state, exporter_scope) (pipeline:plimsoll_problem:timestamp{reason="task_failed", state="ticket"})
        keep_firing_for: 15m
        labels:
          severity: warning
        annotations: *task_failed

      - alert: KafkaTopicMissing
        expr: max without (reason, state, exporter_scope) (pipeline:plimsoll_problem:timestamp{reason="missing"})
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.topic }} has a max_silence in Plimsoll's config, but was not listed for over 15 min."
          description: >-
            The topic does not exist on {{ $labels.kafka_cluster }}, or its name is misspelt, or Plimsoll lacks the
            Describe ACL on it. Until that is fixed, its silence cannot page.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkatopicmissing
          status_url: *cluster_page
