## An example for `plimsoll --config config/plimsoll.yaml`. Every key is optional, and those that are
## not commented out show their defaults. docs/configuration.md describes them all.
##
## Check a file with `plimsoll check-config --config FILE`. Send SIGHUP to apply it without losing history.

web:
  listen_address: ":10308"
  telemetry_path: /metrics
  ## TLS and passwords for the scrape, in the format of Prometheus's exporters.
  # config_file: web.yaml

log:
  level: info
  format: text

## group, topic, partition or full. `partition` costs two series for each partition that a group reads.
detail: partition
## Past this many series with a `partition` label, the healthiest groups keep only their roll-ups.
max_series: 500000

## What `plimsoll rules` prints; see docs/alerts.md. The status page goes by the same thresholds.
alerts:
  ## As in { diskHigh: 0.85, lagGrowingSeconds: 120 }.
  thresholds: {}
  ## Added to every alert, for routing.
  labels: {}
  ## The names of alerts to leave out.
  disabled: []
  ## Where the alerts' two links lead.
  # runbook_url: https://wiki.example.com/kafka-runbooks
  # status_page_url: https://plimsoll.example.com

## From here to `clusters`, the keys apply to every cluster, and each cluster may set its own.

poll_interval: 15s
## How much history decides whether lag is growing or a consumer is stuck.
trend_window: 5m
## How long a record may wait to be read, for groups that no rule gives an objective.
lag_objective: 5m
## How long one broker may take over one step of a poll.
request_timeout: 5s
## Which share of the groups and topics this process watches, from 0; see docs/scaling.md.
shard: 0/1

## Put on every alert about the cluster, its disks, its groups and its topics.
# labels: { env: prod }

groups:
  ## Regular expressions that must match the whole name. Exclusion wins; no `include` means all.
  include: []
  exclude: []
  ## For each setting and each label, the first rule that matches and has it decides.
  # rules:
  #   ## A group given by `name` is expected to exist: it is never taken for abandoned, and is
  #   ## reported when it has no offsets.
  #   - name: checkout
  #     objective: 30s
  #     labels: { team: payments }
  #   ## A job that runs once a night is not late until the next morning.
  #   - pattern: nightly-.*
  #     objective: 26h
  #     trend_window: 26h
  #   ## Commits only at each ten-minute checkpoint.
  #   - pattern: flink-.*
  #     objective: 25m
  #     trend_window: 30m
  #   ## `page` is true, ticket or false. Without it, Plimsoll decides; see docs/paging.md.
  #   - pattern: sandbox-.*
  #     page: false
  #   - pattern: reports-.*
  #     page: ticket
  #   ## A label can take a part of the name.
  #   - pattern: '(?<team>[a-z]+)\..*'
  #     labels: { team: $team }

topics:
  include: []
  exclude: []
  # rules:
  #   - pattern: 'payments\..*'
  #     labels: { team: payments }
  #   ## Pages when no record has come for this long. `page` works as for groups.
  #   - name: orders
  #     max_silence: 10m
  #   ## Warns of each new record.
  #   - pattern: '.*\.dlq'
  #     dead_letter: true

## What brokers are asked to read so that ages are exact. Beyond it, ages come with an uncertainty.
reads:
  ## 0 reads no records at all.
  bytes_per_second: 256KiB
  burst: 64MiB
  searches_per_poll: 2000
  ## Whether to reach into tiered storage, which can be slow and billed.
  remote: false

## Writes a record to every broker and reads it back. It needs rights of its own; see docs/probe.md.
probe:
  enabled: false
  ## The name must contain `plimsoll-probe`.
  topic: plimsoll-probe
  ## By default, `poll_interval` and `request_timeout`.
  # interval: 15s
  # timeout: 5s

## Other exporters' metrics, for dashboards and alerts that were built on them; see docs/migration.md.
compat:
  ## kafka_exporter, kafka-lag-exporter or both.
  names: []
  ## Serve them instead of Plimsoll's own, and read only what they need.
  only: false
  ## Added to each of their series, as in { env: prod }.
  labels: {}
  ## What --no-offset.show-all does in kafka_exporter.
  assigned_only: false

## For brokers that do not report the size of their volumes (before Kafka 3.3).
## The first entry that matches decides; leave out `broker` or `dir` to match all.
# capacities:
#   - { broker: 1, dir: /var/lib/kafka/data, size: 2TiB }
#   - { size: 500GiB }

## Each key is a cluster's name, and becomes its `kafka_cluster` label.
clusters:
  local:
    bootstrap_servers: ["localhost:9092"]
    client_id: plimsoll
    ## Pages when a connector or a task fails; see docs/pipelines.md.
    # connect:
    #   - url: http://localhost:8083
    ## Shows how far MirrorMaker 2 is behind. `offsets_cluster` names the cluster that holds the topic, if another does.
    # mirrors:
    #   - offsets_topic: mm2-offsets.local.internal

  ## docs/security.md covers every kind of login. A secret is text, { file: PATH } or { env: NAME }.
  # production:
  #   bootstrap_servers: ["kafka-1.example.com:9093", "kafka-2.example.com:9093"]
  #   poll_interval: 30s
  #   tls:
  #     ca_file: /etc/plimsoll/ca.pem
  #   sasl:
  #     mechanism: SCRAM-SHA-512
  #     username: plimsoll
  #     password: { file: /etc/plimsoll/password }

  ## Or take the login from the file that Kafka's own tools use.
  # staging:
  #   bootstrap_servers: ["kafka.staging.example.com:9093"]
  #   command_config: /etc/kafka/client.properties

  ## Beside a broker: only its disks, measured on the mounted volume, even while it is down.
  # sidecar:
  #   bootstrap_servers: ["localhost:9092"]
  #   broker_id: 1
  #   log_dirs: [/var/lib/kafka/data]
