{{/*
Turns the values into `config`, the file that Plimsoll reads; `secrets`, the keys to mount by Secret; and
`caSecrets`, the Secrets to mount whole.
*/}}
{{- define "plimsoll.resolved" -}}
{{- if not .Values.clusters }}
{{- fail "name a Kafka cluster, for example: --set 'clusters.production.bootstrap_servers={kafka:9092}'" }}
{{- end }}
{{- $secrets := dict }}
{{- $caSecrets := list }}
{{- $clusters := dict }}
{{- range $name, $given := .Values.clusters }}
  {{- $cluster := omit (deepCopy $given) "strimzi" }}
  {{- with $given.strimzi }}
    {{- $cluster = mergeOverwrite (include "plimsoll.strimzi" . | fromYaml) $cluster }}
  {{- end }}
  {{- if not (or $cluster.bootstrap_servers $cluster.command_config) }}
    {{- fail (printf "clusters.%s needs bootstrap_servers, strimzi or command_config" $name) }}
  {{- end }}
  {{- $isCompatOnly := dig "compat" "only" (dig "compat" "only" false $.Values.config) $cluster }}
  {{- if and $isCompatOnly (or $.Values.prometheusRule.enabled $.Values.dashboards.enabled) }}
    {{- fail (printf "clusters.%s has compat.only, which drops the metrics that prometheusRule and dashboards read; turn off one or the other" $name) }}
  {{- end }}
  {{- if kindIs "map" $cluster.tls }}
    {{- $ca := $cluster.tls.ca_file }}
    {{- if and (kindIs "map" $ca) (not $ca.key) }}
      {{- $caSecrets = append $caSecrets $ca.existingSecret | uniq }}
      {{- $_ := set $cluster.tls "ca_file" (printf "/etc/plimsoll/ca/%s" $ca.existingSecret) }}
    {{- end }}
  {{- end }}
  {{- range list $cluster $cluster.tls $cluster.sasl }}
    {{- include "plimsoll.mountSecrets" (list . $secrets) }}
  {{- end }}
  {{- $_ := set $clusters $name $cluster }}
{{- end }}
{{- $config := set (deepCopy .Values.config) "clusters" $clusters }}
{{- include "plimsoll.mountSecrets" (list $config.web $secrets) }}
{{- toJson (dict "config" $config "secrets" $secrets "caSecrets" $caSecrets) }}
{{- end }}

{{/* Replaces each { existingSecret, key } in a map with the path of its file, and notes it for mounting. */}}
{{- define "plimsoll.mountSecrets" -}}
{{- $section := first . }}
{{- $secrets := last . }}
{{- if kindIs "map" $section }}
  {{- range $setting, $value := $section }}
    {{- if and (kindIs "map" $value) (hasKey $value "existingSecret") }}
      {{- $keys := get $secrets $value.existingSecret | default list }}
      {{- $_ := set $secrets $value.existingSecret (append $keys $value.key | uniq) }}
      {{- $path := printf "/etc/plimsoll/secrets/%s/%s" $value.existingSecret $value.key }}
      {{- $isPath := or (hasSuffix "_file" $setting) (eq $setting "command_config") }}
      {{- $_ := set $section $setting (ternary $path (dict "file" $path) $isPath) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
A cluster as Strimzi names its parts. Brokers are trusted through the cluster's CA: the ca.crt in the
user's own Secret is the CA of clients, and would not verify them. The whole Secret is trusted, because
while Strimzi replaces the CA's key, ca.crt is the new CA and the brokers still use the one in ca-DATE.crt.
*/}}
{{- define "plimsoll.strimzi" -}}
{{- $tls := dig "tls" true . }}
{{- $login := ternary (.authentication | default "tls") "none" (not (empty .user)) }}
{{- if and (eq $login "tls") (not $tls) }}
{{- fail "strimzi: a listener without TLS cannot take a certificate; set authentication: scram-sha-512" }}
{{- end -}}
bootstrap_servers: ["{{ .cluster }}-kafka-bootstrap:{{ .port | default (ternary 9093 9092 $tls) }}"]
{{- if $tls }}
tls:
  ca_file: { existingSecret: "{{ .cluster }}-cluster-ca-cert" }
  {{- if eq $login "tls" }}
  cert_file: { existingSecret: {{ quote .user }}, key: user.crt }
  key_file: { existingSecret: {{ quote .user }}, key: user.key }
  {{- end }}
{{- end }}
{{- if eq $login "scram-sha-512" }}
sasl:
  mechanism: SCRAM-SHA-512
  username: {{ quote .user }}
  password: { existingSecret: {{ quote .user }}, key: password }
{{- end }}
{{- end }}
