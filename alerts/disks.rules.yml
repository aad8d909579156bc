# Log directories and what fills them. docs/alerts.md explains the conventions of these files.
groups:
  - name: plimsoll-disk-pages
    rules:
      # One reading per directory, however many exporters report it.
      - record: log_dir:plimsoll_used_ratio:max
        expr: max by (namespace, kafka_cluster, broker, dir) (plimsoll_log_dir_used_ratio)
      # +Inf for a directory that is not set to fill.
      - record: log_dir:plimsoll_full_in_seconds:min
        expr: |
          min by (namespace, kafka_cluster, broker, dir) (plimsoll_log_dir_full_in_seconds)
          or Inf * group by (namespace, kafka_cluster, broker, dir) (plimsoll_log_dir_used_ratio)

      # On a disk with plenty of room, a distant forecast is usually a burst that will end first.
      # Looking back two minutes bridges the polls that a restarted exporter needs to forecast again.
      - record: log_dir:plimsoll_full_in_seconds:crowded
        expr: |
          min by (namespace, kafka_cluster, broker, dir) (last_over_time(plimsoll_log_dir_full_in_seconds[2m]))
          and max by (namespace, kafka_cluster, broker, dir) (last_over_time(plimsoll_log_dir_used_ratio[2m]))
            > 0.60 # threshold: diskForecastLevel
      # 1 while the forecast is near enough to page, and otherwise 0.
      - record: log_dir:plimsoll_full_soon:bool
        expr: |
          group by (namespace, kafka_cluster, broker, dir) (
            last_over_time(plimsoll_log_dir_full_in_seconds[2m]) <= 3600 # threshold: diskFullImminentSeconds
            or log_dir:plimsoll_full_in_seconds:crowded <= 14400 # threshold: diskFullSoonSeconds
          )
          or 0 * log_dir:plimsoll_used_ratio:max

      # Directories that were removed, as opposed to dead: unreported for ten minutes, while the cluster is whole
      # without them, and either no replica list names their broker or the broker lists only other directories.
      - record: log_dir:plimsoll_removed:zero
        expr: |
          0 * group by (namespace, kafka_cluster, broker, dir) (
            last_over_time(log_dir:plimsoll_used_ratio:max[7h]) or last_over_time(plimsoll_log_dir_online[7h])
          )
          unless on (namespace, kafka_cluster, broker, dir) (
            last_over_time(log_dir:plimsoll_used_ratio:max[10m]) or last_over_time(plimsoll_log_dir_online[10m])
          )
          and on (namespace, kafka_cluster)
            (plimsoll_under_replicated_partitions == 0 and plimsoll_offline_partitions == 0 and plimsoll_up == 1)
          unless on (namespace, kafka_cluster, broker) (
            plimsoll_broker_up == 0 or plimsoll_broker_up unless on (namespace, kafka_cluster, broker) plimsoll_log_dir_online
          )
          and on (namespace, kafka_cluster) plimsoll_broker_up

      # A value above 0 starts a page and 0 ends it. In between, and without data, nothing is recorded, so the page
      # stays as it was. A disk that kills its broker at once still pages, since its last reading is then the lowest.
      # The first two record the limit that was passed, for the alert to quote.
      - record: log_dir:plimsoll_high:latch
        expr: |
          clamp_max(min_over_time(log_dir:plimsoll_used_ratio:max[2m]), 0.80 # threshold: diskHigh
          ) < min_over_time(log_dir:plimsoll_used_ratio:max[2m])
          or log_dir:plimsoll_removed:zero
          or 0 * (max_over_time(log_dir:plimsoll_used_ratio:max[90s]) < 0.77 # threshold: diskHighEnds
          )
      - record: log_dir:plimsoll_almost_full:latch
        expr: |
          clamp_max(min_over_time(log_dir:plimsoll_used_ratio:max[1m]), 0.95 # threshold: diskAlmostFull
          ) < min_over_time(log_dir:plimsoll_used_ratio:max[1m])
          or log_dir:plimsoll_removed:zero
          or 0 * (max_over_time(log_dir:plimsoll_used_ratio:max[90s]) < 0.93 # threshold: diskAlmostFullEnds
          )
      - record: log_dir:plimsoll_offline:latch
        expr: |
          group by (namespace, kafka_cluster, broker, dir) (max_over_time(plimsoll_log_dir_online[1m]) == 0)
          or log_dir:plimsoll_removed:zero
          or 0 * (min by (namespace, kafka_cluster, broker, dir) (min_over_time(plimsoll_log_dir_online[90s])) == 1)
            unless on (namespace, kafka_cluster, broker) max by (namespace, kafka_cluster, broker) (plimsoll_broker_up) == 0
      # The lack of a forecast is good news only from an exporter that has had time to make one, about a disk that
      # has not stopped growing because it is full or its broker is dead. The forecast also starts again when
      # partitions fall under min.insync.replicas.
      - record: log_dir:plimsoll_filling:latch
        expr: |
          log_dir:plimsoll_full_soon:bool == 1 and log_dir:plimsoll_full_soon:bool offset 10m == 1
            and min_over_time(log_dir:plimsoll_full_soon:bool[10m]) == 1
          or log_dir:plimsoll_full_soon:bool == 1 and log_dir:plimsoll_full_soon:bool offset 3m == 1
            and max_over_time(log_dir:plimsoll_full_in_seconds:min[3m]) <= 1800 # threshold: diskFullCriticalSeconds
          or log_dir:plimsoll_removed:zero
          or max_over_time(log_dir:plimsoll_full_soon:bool[5m]) == 0
            and log_dir:plimsoll_used_ratio:max < 0.99 and log_dir:plimsoll_used_ratio:max offset 3m
            unless on (namespace, kafka_cluster, broker) max by (namespace, kafka_cluster, broker) (plimsoll_broker_up) == 0
            unless on (namespace, kafka_cluster) min_over_time(kafka_cluster:plimsoll_fresh:timestamp[3m]) < 0
            unless on (namespace, kafka_cluster) changes(plimsoll_under_min_isr_partitions[15m]) > 0

      # In each alert, the first operand adds the labels that the config gives the cluster, if there are any.
      # `for` gives those labels one evaluation to arrive, when a disk is already full as Plimsoll starts.
      - alert: KafkaDiskUsageHigh
        expr: |
          (subject:plimsoll_cluster_labels:info or on (namespace, kafka_cluster, broker, dir) last_over_time(log_dir:plimsoll_high:latch[6h]) > bool 0)
          * on (namespace, kafka_cluster, broker, dir) group_left () last_over_time(log_dir:plimsoll_high:latch[6h]) > 0
          unless on (namespace, kafka_cluster) kafka_cluster:plimsoll_renamed:timestamp
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: &level >-
            {{ $dir := printf "{namespace=%q,kafka_cluster=%q,broker=%q,dir=%q}" $labels.namespace $labels.kafka_cluster $labels.broker $labels.dir -}}
            {{ $labels.dir }} on broker {{ $labels.broker }} of {{ $labels.kafka_cluster }}
            {{ with printf "log_dir:plimsoll_used_ratio:max%s" $dir | query -}}
            {{ if lt (. | first | value) $value }}has dropped to{{ else }}is{{ end }} {{ . | first | value | humanizePercentage }} full
            {{- else -}}
            was too full at the last reading
            {{- end }} (limit: {{ $value | humanizePercentage }}).
          description: &fullness >-
            {{ $dir := printf "{namespace=%q,kafka_cluster=%q,broker=%q,dir=%q}" $labels.namespace $labels.kafka_cluster $labels.broker $labels.dir -}}
            {{ $labels.dir }} on broker {{ $labels.broker }} of {{ $labels.kafka_cluster }}
            {{ with printf "log_dir:plimsoll_used_ratio:max%s" $dir | query -}}
            is {{ . | first | value | humanizePercentage }} full.
            {{- else -}}
            is no longer reported, and may have filled up and stopped its broker.
            {{- end }}
            {{ with printf "round(log_dir:plimsoll_full_in_seconds:min%s < Inf)" $dir | query -}}
            Time until full: {{ . | first | value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }}. {{ end -}}
            {{ with printf "topk(1, plimsoll_log_dir_topic_growth_bytes_per_second%s >= 1)" $dir | query -}}
            Fastest-growing topic: {{ . | first | label "topic" }} ({{ . | first | value | humanize1024 }}B/s
            {{- if printf "plimsoll_topic_codec_info{namespace=%q,kafka_cluster=%q,topic=%q,codec='none'}" $labels.namespace $labels.kafka_cluster (. | first | label "topic") | query }}, uncompressed{{ end }}). {{ end -}}
            {{ with printf "topk(1, plimsoll_log_dir_topic_size_bytes%s)" $dir | query -}}
            Largest topic: {{ . | first | label "topic" }} ({{ . | first | value | humanize1024 }}B). {{ end -}}
            Add space, move replicas, throttle the producer or cut retention. Check who would lose records before a cut.
            Run: plimsoll disk --exporter-url http://localhost:10308/
            --cluster {{ $labels.kafka_cluster | reReplaceAll "['\\\\]" "'\\$0'" | reReplaceAll "^.*[^\\w.:-].*$" "'$0'" }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskusagehigh
          status_url: &disk_page >-
            http://localhost:10308/?cluster={{ urlquery $labels.kafka_cluster }}&broker={{ $labels.broker }}&dir={{ urlquery $labels.dir }}

      - alert: KafkaDiskAlmostFull
        expr: |
          (subject:plimsoll_cluster_labels:info or on (namespace, kafka_cluster, broker, dir) last_over_time(log_dir:plimsoll_almost_full:latch[6h]) > bool 0)
          * on (namespace, kafka_cluster, broker, dir) group_left () last_over_time(log_dir:plimsoll_almost_full:latch[6h]) > 0
          unless on (namespace, kafka_cluster) kafka_cluster:plimsoll_renamed:timestamp
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: *level
          description: *fullness
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskalmostfull
          status_url: *disk_page

      - alert: KafkaDiskFillingUp
        expr: |
          (subject:plimsoll_cluster_labels:info or on (namespace, kafka_cluster, broker, dir) last_over_time(log_dir:plimsoll_filling:latch[6h]) > bool 0)
          * on (namespace, kafka_cluster, broker, dir) group_left () last_over_time(log_dir:plimsoll_filling:latch[6h]) > 0
          unless on (namespace, kafka_cluster) kafka_cluster:plimsoll_renamed:timestamp
        labels:
          severity: critical
        annotations:
          summary: &forecast >-
            {{ $dir := printf "{namespace=%q,kafka_cluster=%q,broker=%q,dir=%q}" $labels.namespace $labels.kafka_cluster $labels.broker $labels.dir -}}
            {{ $labels.dir }} on broker {{ $labels.broker }} of {{ $labels.kafka_cluster }}
            {{ with printf "log_dir:plimsoll_used_ratio:max%s" $dir | query -}}
            is {{ . | first | value | humanizePercentage }} full, and
            {{ with printf "round(log_dir:plimsoll_full_in_seconds:min%s < Inf)" $dir | query -}}
            will be 100% full in {{ . | first | value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }}.
            {{- else -}}
            is not forecast to fill any more.
            {{- end }}
            {{- else -}}
            was filling up at the last reading.
            {{- end }}
          description: *fullness
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskfillingup
          status_url: *disk_page

      - alert: KafkaLogDirOffline
        expr: |
          (subject:plimsoll_cluster_labels:info or on (namespace, kafka_cluster, broker, dir) last_over_time(log_dir:plimsoll_offline:latch[6h]) > bool 0)
          * on (namespace, kafka_cluster, broker, dir) group_left () last_over_time(log_dir:plimsoll_offline:latch[6h]) > 0
          unless on (namespace, kafka_cluster) kafka_cluster:plimsoll_renamed:timestamp
        for: 15s
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $dir := printf "{namespace=%q,kafka_cluster=%q,broker=%q,dir=%q}" $labels.namespace $labels.kafka_cluster $labels.broker $labels.dir -}}
            {{ $labels.dir }} on broker {{ $labels.broker }} of {{ $labels.kafka_cluster }}
            {{ if printf "min(plimsoll_log_dir_online%s) == 1" $dir | query }}is online again.{{ else }}has failed, and is offline.{{ end }}
          description: >-
            While a directory is offline, so is every replica in it. To bring it back, free or repair the volume,
            then restart the broker.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkalogdiroffline
          status_url: *disk_page

  - name: plimsoll-disk-tickets
    rules:
      # `for` outlasts a half-hour burst here and in KafkaDiskOvercommitted.
      - alert: KafkaDiskFillingUp
        expr: |
          (subject:plimsoll_cluster_labels:info or on (namespace, kafka_cluster, broker, dir) log_dir:plimsoll_full_in_seconds:crowded)
          and on (namespace, kafka_cluster, broker, dir)
            log_dir:plimsoll_full_in_seconds:crowded <= 86400 # threshold: diskFullTodaySeconds
        for: 45m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: *forecast
          description: *fullness
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskfillingup
          status_url: *disk_page

      - alert: KafkaDiskOvercommitted
        expr: |
          (
            subject:plimsoll_cluster_labels:info
            or on (namespace, kafka_cluster, broker, dir) group by (namespace, kafka_cluster, broker, dir) (plimsoll_log_dir_steady_state_ratio)
          )
          * on (namespace, kafka_cluster, broker, dir) group_left ()
            max by (namespace, kafka_cluster, broker, dir) (plimsoll_log_dir_steady_state_ratio) > 0.80 # threshold: diskOvercommitted
        for: 45m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Retention lets {{ $labels.dir }} on broker {{ $labels.broker }} of {{ $labels.kafka_cluster }} grow to
            {{ if lt $value 2.0 }}{{ $value | humanizePercentage }} of{{ else }}{{ printf "%.0f" $value }} times{{ end }} its volume.
          description: >-
            That is where it settles at the present inflow. Add space, move replicas, compress, or cut retention.
            Run: plimsoll disk --exporter-url http://localhost:10308/
            --cluster {{ $labels.kafka_cluster | reReplaceAll "['\\\\]" "'\\$0'" | reReplaceAll "^.*[^\\w.:-].*$" "'$0'" }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskovercommitted
          status_url: *disk_page

      - alert: KafkaDiskNoFailoverRoom
        expr: |
          (
            subject:plimsoll_cluster_labels:info{broker="", collector=""}
            or on (namespace, kafka_cluster) group by (namespace, kafka_cluster) (plimsoll_failover_used_ratio)
          )
          * on (namespace, kafka_cluster) group_left ()
            max by (namespace, kafka_cluster) (plimsoll_failover_used_ratio) > 0.90 # threshold: diskFailover
        for: 45m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Losing a broker would leave the other disks of {{ $labels.kafka_cluster }} {{ $value | humanizePercentage }} full."
          description: They would have to take over the replicas of the fullest broker. Add space or a broker, or cut retention.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadisknofailoverroom

      - alert: KafkaDiskUsageUnknown
        expr: |
          (
            subject:plimsoll_cluster_labels:info{dir=""}
            or on (namespace, kafka_cluster, broker)
              group by (namespace, kafka_cluster, broker) (plimsoll_broker_up or plimsoll_broker_disk_unknown_info or plimsoll_log_dir_online)
          )
          and on (namespace, kafka_cluster, broker) (
            (plimsoll_broker_up == 1 or plimsoll_broker_disk_unknown_info)
              unless on (namespace, kafka_cluster, broker) log_dir:plimsoll_used_ratio:max
            or min by (namespace, kafka_cluster, broker, dir) (plimsoll_log_dir_online) == 1 unless log_dir:plimsoll_used_ratio:max
          )
          unless on (namespace, kafka_cluster, broker) max by (namespace, kafka_cluster, broker) (plimsoll_broker_up) == 0
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The disk usage of broker {{ $labels.broker }} of {{ $labels.kafka_cluster }} was unknown for over 15 min."
          description: >-
            The disk pages cannot fire without it.
            {{- with printf "plimsoll_broker_disk_unknown_info{namespace=%q,kafka_cluster=%q,broker=%q}" $labels.namespace $labels.kafka_cluster $labels.broker | query }}
            Reason: {{ . | first | label "reason" }}.{{ end }}
            Grant Describe on the cluster, configure a capacity, or run a sidecar.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkadiskusageunknown

      # The first operand adds the labels that the config gives the topic. `service` is dropped only where it is the scrape's.
      - alert: KafkaRetentionStuck
        expr: |
          topk by (namespace, kafka_cluster, topic) (
            1,
            max without (job, instance, pod, container, endpoint, node, service) (
              plimsoll_topic_info and on (namespace, kafka_cluster, topic, service) plimsoll_topic_retention_stuck_info
            )
            or on (namespace, kafka_cluster, topic) max without (job, instance, pod, container, endpoint, node) (
              plimsoll_topic_info and on (namespace, kafka_cluster, topic) plimsoll_topic_retention_stuck_info
            )
          )
          or on (namespace, kafka_cluster, topic) group by (namespace, kafka_cluster, topic) (plimsoll_topic_retention_stuck_info)
        for: 30m
        keep_firing_for: 30m
        labels:
          severity: warning
        annotations:
          summary: "Topic {{ $labels.topic }} of {{ $labels.kafka_cluster }} kept data for longer than its policy allows."
          description: >-
            {{ if printf "plimsoll_topic_retention_stuck_info{namespace=%q,kafka_cluster=%q,topic=%q,reason='compaction'}" $labels.namespace $labels.kafka_cluster $labels.topic | query -}}
            It is compacted, but only grows. Check the log cleaner.
            {{- else -}}
            Its old segments are not deleted. Look for a record stamped in the future, or a segment that never rolls.
            {{- end }}
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#kafkaretentionstuck
