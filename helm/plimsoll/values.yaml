# The Kafka clusters to watch; at least one is required. Each key is a name of your choice, and becomes
# the `kafka_cluster` label. A cluster takes the keys of Plimsoll's configuration file, and two additions:
#
#   * a file or secret under `tls`, `sasl` or `command_config` is given as { existingSecret, key };
#     without a key, `tls.ca_file` trusts every certificate in the Secret;
#   * `strimzi` fills in the address, the trust and the login from Strimzi's naming.
clusters: {}
#  production:
#    bootstrap_servers: ["kafka.example.com:9093"]
#    tls:
#      ca_file: { existingSecret: kafka-ca, key: ca.crt }
#    sasl:
#      mechanism: SCRAM-SHA-512
#      username: plimsoll
#      password: { existingSecret: plimsoll-login, key: password }
#  orders:
#    strimzi:
#      cluster: my-cluster   # the Kafka resource
#      user: plimsoll        # the KafkaUser, if the listener asks for a login
#      authentication: tls   # tls (the default with a user) or scram-sha-512
#      tls: true             # whether the listener has TLS
#      port: 9093            # by default 9093 with TLS and 9092 without

# The rest of the configuration file: what applies to every cluster, `detail`, `log` and `web`.
config: {}
#  lag_objective: 2m
#  groups:
#    rules:
#      - { name: checkout, objective: 30s, labels: { team: payments } }
#  # Also serve another exporter's metrics; see docs/migration.md. A cluster may have its own `compat`.
#  compat:
#    names: [kafka_exporter, kafka-lag-exporter]
#    only: false            # true drops Plimsoll's own, which its rules and dashboards need
#    labels: { env: prod }
#    assigned_only: false   # true is kafka_exporter's --no-offset.show-all

# Replicas share nothing, and each reads all of Kafka. Rules and dashboards count them once.
replicas: 1

# For a cluster too large for one pod: above 1, a StatefulSet of this many pods splits the groups and
# topics. It needs Kubernetes 1.28 and `replicas: 1`.
shards: 1

# No image is published: push one to your registry, as docs/deploy.md shows, and name that here.
image:
  registry: ""
  repository: plimsoll
  # By default the chart's appVersion.
  tag: ""
  # sha256:...; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
# Added to every object.
commonLabels: {}

service:
  type: ClusterIP
  port: 10308
  labels: {}
  annotations: {}

# Choose one of the two monitors. kube-prometheus-stack takes only monitors and rules that have the label
# `release: <its release name>`.
serviceMonitor:
  enabled: false
  # By default the release's.
  namespace: ""
  labels: {}
  interval: 30s
  scrapeTimeout: 10s
  relabelings: []
  metricRelabelings: []
  # More keys for the endpoint, such as `scheme`, `tlsConfig` and `basicAuth`.
  endpoint: {}
podMonitor:
  enabled: false
  namespace: ""
  labels: {}
  interval: 30s
  scrapeTimeout: 10s
  relabelings: []
  metricRelabelings: []
  endpoint: {}

# The rules cover every Plimsoll that a Prometheus scrapes, so enable them in one release only.
prometheusRule:
  enabled: false
  namespace: ""
  labels: {}
  # Any number that the rules mark with `# threshold: NAME`; docs/alerts.md lists them.
  # The status page goes by them too, even if another release installs the rules.
  thresholds: {}
  #  diskHigh: 0.85
  #  lagGrowingSeconds: 120
  # Names of alerts to leave out.
  disabled: []
  # Added to every alert, for routing.
  alertLabels: {}
  # Where your copy of docs/runbooks.md is, in place of the project's.
  runbookUrl: ""
  # Where a browser finds the status page. Alerts' links and commands otherwise use localhost:10308, which suits a port-forward.
  statusPageUrl: ""

# A ConfigMap for each dashboard, for Grafana's sidecar. One release is enough here too.
dashboards:
  enabled: false
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

networkPolicy:
  enabled: false
  # Who may scrape.
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
  # With no rules, outgoing traffic is left alone. With some, allow DNS and every broker.
  egress: []

serviceAccount:
  create: true
  name: ""
  # Such as eks.amazonaws.com/role-arn, for Amazon MSK's IAM login.
  annotations: {}

# Created only for two replicas or more.
podDisruptionBudget:
  enabled: true

# Room for 100,000 commits that all move; docs/scaling.md has a formula. No memory limit: the need
# follows the number of partitions and commits, and an exporter that is killed pages nobody about Kafka.
resources:
  requests:
    cpu: 50m
    memory: 128Mi

# These meet the restricted Pod Security Standard. The image names its own user, 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Without a labelSelector, a constraint is about this release's pods.
topologySpreadConstraints:
  - { topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway }
