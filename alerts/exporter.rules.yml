# Is anyone watching? docs/alerts.md explains the conventions of these files.
groups:
  - name: plimsoll-exporter
    rules:
      # The labels that the config gives a cluster, once for it and for each of its brokers, directories and
      # collectors. Alerts in all the files take them from here, also while there is no data.
      - record: subject:plimsoll_cluster_labels:info
        expr: |
          topk by (namespace, kafka_cluster, broker, dir, collector) (
            1,
            max without (job, instance, pod, container, endpoint, node, service) (
              plimsoll_cluster_labels_info
              or on (namespace, kafka_cluster, broker, dir, collector) last_over_time(plimsoll_cluster_labels_info[7h])
              or on (namespace, kafka_cluster, broker, dir, collector)
                last_over_time(plimsoll_cluster_labels_info{broker="", collector=""}[3d])
            )
          )

      # A name that is no longer reported, whose cluster id has since appeared under a new name.
      # A name that was in use beside it for longer than a rollout takes belongs to another exporter.
      - record: kafka_cluster:plimsoll_id:timestamp
        expr: time() * group by (namespace, kafka_cluster, cluster_id) (plimsoll_cluster_info{cluster_id!=""})
      - record: kafka_cluster:plimsoll_renamed:timestamp
        expr: |
          last_over_time(kafka_cluster:plimsoll_id:timestamp[3d])
            unless on (namespace, kafka_cluster) plimsoll_up
            and last_over_time(kafka_cluster:plimsoll_id:timestamp[3d]) - 600 < on (namespace, cluster_id) group_left ()
              max by (namespace, cluster_id) (min_over_time(kafka_cluster:plimsoll_id:timestamp[3d]))
            and min_over_time(kafka_cluster:plimsoll_id:timestamp[3d]) < on (namespace, cluster_id) group_left ()
              max by (namespace, cluster_id) (min_over_time(kafka_cluster:plimsoll_id:timestamp[3d]))

      # Exporters that watch a whole cluster or a shard of one. The rest are brokers' sidecars.
      # Without plimsoll_exporter_info, an exporter is known by what it exports.
      - record: exporter:plimsoll_cluster_mode:up
        expr: |
          max by (namespace, kafka_cluster, job, instance) (plimsoll_up)
          unless on (namespace, kafka_cluster, job, instance) plimsoll_exporter_info{mode="sidecar"}
          and on (namespace, kafka_cluster, job, instance)
            (
              plimsoll_exporter_info or plimsoll_brokers
              or plimsoll_up == 1 unless on (namespace, kafka_cluster, job, instance)
                (plimsoll_broker_up or plimsoll_log_dir_used_ratio or plimsoll_log_dir_online)
            )

      # 1 for an exporter that reaches Kafka and whose polling has not hung, and -1 for any other.
      - record: exporter:plimsoll_up:fresh
        expr: |
          max by (namespace, kafka_cluster, job, instance) (
            plimsoll_up == 1
            unless time() - plimsoll_last_poll_timestamp_seconds > 3 * plimsoll_poll_interval_seconds + 120
            unless (
              changes(plimsoll_polls_total[5m]) == 0 and plimsoll_polls_total offset 5m
              unless plimsoll_poll_interval_seconds > 60
            )
            or 0 * plimsoll_up - 1
          )

      # The time, negated while nothing is fresh. Its greatest value is therefore when the cluster was last fresh
      # or, if it never was, when it was first seen. The view "whole" leaves out sidecars, so that they cannot
      # stand in for the exporter that watches the groups.
      - record: kafka_cluster:plimsoll_fresh:timestamp
        expr: |
          time() * max by (namespace, kafka_cluster, view) (
            label_replace(exporter:plimsoll_up:fresh, "view", "any", "", "")
            or label_replace(exporter:plimsoll_up:fresh and exporter:plimsoll_cluster_mode:up, "view", "whole", "", "")
          )

      - alert: PlimsollDown
        expr: |
          (
            subject:plimsoll_cluster_labels:info{broker="", collector=""}
            or on (namespace, kafka_cluster) group by (namespace, kafka_cluster) (last_over_time(kafka_cluster:plimsoll_fresh:timestamp[3d]))
          )
          * on (namespace, kafka_cluster) group_left () (
            max by (namespace, kafka_cluster) (time() - abs(max_over_time(kafka_cluster:plimsoll_fresh:timestamp[3d])))
              >= 180 # threshold: exporterSilentSeconds
          )
          unless on (namespace, kafka_cluster) kafka_cluster:plimsoll_renamed:timestamp
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            No fresh data about {{ $labels.kafka_cluster }} for {{ $value | humanizeDuration | reReplaceAll "m \\d+s$" " min" }}.
          description: >-
            {{ if printf "plimsoll_up{namespace=%q,kafka_cluster=%q} == 0" $labels.namespace $labels.kafka_cluster | query -}}
            Plimsoll is running but cannot read the cluster, so Kafka itself may be down. Its status page has the error.
            {{- else -}}
            Plimsoll is stopped, hung or not being scraped.
            {{- end }}
            New lag and disk problems may go unnoticed.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#plimsolldown
          status_url: &cluster_page http://localhost:10308/?cluster={{ urlquery $labels.kafka_cluster }}

      # The rules are installed, but the scrape never worked, so there is no cluster to name.
      - alert: PlimsollDown
        expr: |
          absent_over_time(kafka_cluster:plimsoll_fresh:timestamp[3d])
          unless on () plimsoll_log_dir_used_ratio
        for: 10m
        labels:
          severity: critical
          reason: never_scraped
        annotations:
          summary: Prometheus has had no series from Plimsoll for over 10 min.
          description: >-
            Prometheus has Plimsoll's rules but none of its series, so no Kafka alert can fire.
            Look for Plimsoll among Prometheus's targets.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#plimsolldown

      # The other shards keep the cluster fresh, but none takes over this one's groups.
      - alert: PlimsollDown
        expr: |
          (
            subject:plimsoll_cluster_labels:info{broker="", collector=""}
            or on (namespace, kafka_cluster) group by (namespace, kafka_cluster) (plimsoll_shards)
          )
          * on (namespace, kafka_cluster) group_left () (
            max by (namespace, kafka_cluster) (plimsoll_shards)
            - count by (namespace, kafka_cluster) (
              group by (namespace, kafka_cluster, shard) (
                plimsoll_shards and on (namespace, kafka_cluster, job, instance) exporter:plimsoll_up:fresh == 1
              )
            )
          ) > 0
        for: 5m
        labels:
          severity: critical
          reason: shard_missing
        annotations:
          summary: "No fresh data for over 5 min from {{ $value }} of the shards that watch {{ $labels.kafka_cluster }}."
          description: >-
            Their groups are not watched, nor are the disks if shard 0 is among them.
            Compare plimsoll_shards with plimsoll_up to find them.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#plimsolldown

      # Prometheus renames a label of Plimsoll's to exported_NAME if the scrape has one of that name.
      # The rules would then take all groups, or all disks, for one.
      - alert: PlimsollMisconfigured
        expr: |
          group by (namespace, kafka_cluster, job, label) (
            label_replace(plimsoll_group_info{exported_group!=""}, "label", "group", "", "")
            or label_replace(plimsoll_group_problem{exported_reason!=""}, "label", "reason", "", "")
            or label_replace(plimsoll_group_state{exported_state!=""}, "label", "state", "", "")
            or label_replace(plimsoll_log_dir_topic_size_bytes{exported_topic!=""}, "label", "topic", "", "")
            or label_replace(plimsoll_log_dir_online{exported_dir!=""}, "label", "dir", "", "")
            or label_replace(plimsoll_broker_up{exported_broker!=""}, "label", "broker", "", "")
          )
        for: 2m
        keep_firing_for: 5m
        labels:
          severity: critical
          reason: label_clash
        annotations:
          summary: "The scrape label {{ $labels.label }} hides Plimsoll's own, so alerts about {{ $labels.kafka_cluster }} are wrong."
          description: >-
            Remove the label {{ $labels.label }} from the targets of the scrape job {{ $labels.job }}, or give it another name,
            such as target_{{ $labels.label }}.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#plimsollmisconfigured

      - alert: PlimsollMisconfigured
        expr: |
          group by (namespace, kafka_cluster, job) (plimsoll_cluster_info unless on (namespace, kafka_cluster) plimsoll_groups_complete)
        for: 10m
        labels:
          severity: critical
          reason: no_verdicts
        annotations:
          summary: "No consumer group of {{ $labels.kafka_cluster }} can page: series that the rules need are missing."
          description: >-
            The scrape job {{ $labels.job }} brings no plimsoll_groups_complete. Upgrade Plimsoll to the release that these rules
            came with, and make sure that no relabelling drops its series.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#plimsollmisconfigured

      # One working replica of a pair is enough, but each sidecar is the only one to see its volumes,
      # and each shard its groups.
      - alert: PlimsollPartlyBlind
        expr: |
          (
            subject:plimsoll_cluster_labels:info{collector!=""}
            or on (namespace, kafka_cluster, collector) group by (namespace, kafka_cluster, collector) (plimsoll_collector_up)
          )
          and on (namespace, kafka_cluster, collector) (
            max by (namespace, kafka_cluster, collector) (
              plimsoll_collector_up
              and on (namespace, kafka_cluster, job, instance) exporter:plimsoll_cluster_mode:up == 1
            ) == 0
            or
            min by (namespace, kafka_cluster, collector) (
              plimsoll_collector_up
              unless on (namespace, kafka_cluster, job, instance) (exporter:plimsoll_cluster_mode:up or plimsoll_up == 0)
            ) == 0
            or
            min by (namespace, kafka_cluster, collector) (
              max by (namespace, kafka_cluster, collector, shard) (
                plimsoll_collector_up
                * on (namespace, kafka_cluster, job, instance) group_left (shard)
                  (plimsoll_shards and on (namespace, kafka_cluster, job, instance) plimsoll_up == 1)
              )
            ) == 0
          )
        for: 15m
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Plimsoll's {{ $labels.collector }} collector could not read all of {{ $labels.kafka_cluster }} for over 15 min."
          description: >-
            Alerts that need its figures may not fire.
            {{ range printf "max by (operation, resource) (plimsoll_missing_right_info{namespace=%q,kafka_cluster=%q,collector=%q})" $labels.namespace $labels.kafka_cluster $labels.collector | query -}}
            It lacks the ACL {{ .Labels.operation }} on {{ .Labels.resource }}. {{ end -}}
            Its status page has the error, and what to run.
          runbook_url: https://github.com/plimsoll/plimsoll/blob/main/docs/runbooks.md#plimsollpartlyblind
          status_url: *cluster_page
