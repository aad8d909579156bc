{{/*
The repository's rules with the values applied, as `plimsoll rules` prints them. They hold Prometheus's own
templates, so never `tpl` them.
*/}}
{{- define "plimsoll.ruleGroups" -}}
{{- $values := .Values.prometheusRule }}
{{- $files := .Files.Glob "files/alerts/*.rules.yml" }}
{{- if not $files }}
{{- fail "the chart has no rules: files/alerts must be a symbolic link into a checkout of the repository" }}
{{- end }}
{{- $thresholds := include "plimsoll.thresholds" (list $files $values.thresholds) | fromJson }}
{{- $repository := .Files.Get "files/Cargo.toml" | regexFind `(?m)^repository = "[^"]+` | splitList `"` | last }}
{{- $runbooks := $values.runbookUrl | default (printf "%s/blob/main/docs/runbooks.md" $repository) }}
{{- $groups := list }}
{{- $alerts := list }}
{{- range $path, $_ := $files }}
  {{- $text := $.Files.Get $path }}
  {{- range $name, $value := $thresholds }}
    {{- $text = regexReplaceAllLiteral (printf `[0-9.]+ # threshold: %s\b` $name) $text (printf "%s # threshold: %s" (toJson $value) $name) }}
  {{- end }}
  {{- range $group := (fromYaml $text).groups }}
    {{- $kept := list }}
    {{- range $rule := $group.rules }}
      {{- if $rule.alert }}
        {{- $alerts = append $alerts $rule.alert }}
        {{- $_ := set $rule "labels" (merge (dict) $rule.labels $values.alertLabels) }}
        {{- $_ := set $rule.annotations "runbook_url" (regexReplaceAllLiteral "^[^#]*" $rule.annotations.runbook_url $runbooks) }}
        {{- with $values.statusPageUrl }}
          {{- $base := printf "%s/" (trimSuffix "/" .) }}
          {{- $typed := ternary $base (replace "'" "%27" $base | squote) (regexMatch `^[\w.:/%-]+$` $base) }}
          {{- $_ := set $rule.annotations "description" (replace "http://localhost:10308/" $typed $rule.annotations.description) }}
          {{- with $rule.annotations.status_url }}
            {{- $_ := set $rule.annotations "status_url" (regexReplaceAllLiteral "^[^?]*" . $base) }}
          {{- end }}
        {{- end }}
      {{- end }}
      {{- if not (has $rule.alert $values.disabled) }}
        {{- $kept = append $kept $rule }}
      {{- end }}
    {{- end }}
    {{- $groups = append $groups (set $group "rules" $kept) }}
  {{- end }}
{{- end }}
{{- range $values.disabled }}
  {{- if not (has . $alerts) }}
    {{- fail (printf "prometheusRule.disabled: there is no alert %s; there are %s" . (uniq $alerts | sortAlpha | join ", ")) }}
  {{- end }}
{{- end }}
{{- toYaml $groups }}
{{- end }}

{{/* Takes the rule files and the thresholds that were set; gives those to replace, as JSON numbers. */}}
{{- define "plimsoll.thresholds" -}}
{{- $defaults := dict }}
{{- range $_, $bytes := first . }}
  {{- range regexFindAll `[0-9.]+ # threshold: \w+` (toString $bytes) -1 }}
    {{- $_ := set $defaults (splitList " " . | last) (splitList " " . | first | float64) }}
  {{- end }}
{{- end }}
{{- $chosen := dict }}
{{- range $name, $value := last . }}
  {{- if not (hasKey $defaults $name) }}
    {{- fail (printf "prometheusRule.thresholds: there is no %s; there are %s" $name (keys $defaults | sortAlpha | join ", ")) }}
  {{- end }}
  {{- $default := get $defaults $name }}
  {{- if and (lt $default 1.0) (gt (float64 $value) 1.0) }}
    {{- fail (printf "prometheusRule.thresholds.%s is a ratio from 0 to 1, such as %v" $name $default) }}
  {{- end }}
  {{- $_ := set $chosen $name (float64 $value) }}
{{- end }}
{{- /* An alert must end below the level at which it starts. Unless it is set too, that level keeps its distance. */}}
{{- range $name, $default := $defaults }}
  {{- $ends := printf "%sEnds" $name }}
  {{- if hasKey $defaults $ends }}
    {{- $start := dig $name $default $chosen }}
    {{- if not (hasKey $chosen $ends) }}
      {{- if hasKey $chosen $name }}
        {{- $_ := set $chosen $ends (subf $start (subf $default (get $defaults $ends))) }}
      {{- end }}
    {{- else if gt (get $chosen $ends) $start }}
      {{- fail (printf "prometheusRule.thresholds.%s must not be above %s (%v)" $ends $name $start) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $chosen }}
{{- end }}
