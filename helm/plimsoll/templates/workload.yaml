{{- $resolved := include "plimsoll.resolved" . | fromJson }}
{{- $shards := int .Values.shards }}
{{- $sharded := gt $shards 1 }}
{{- if and $sharded (gt (int .Values.replicas) 1) }}
{{- fail "each shard has one pod; for a second of each, set replicas to 1 and install a second release" }}
{{- end }}
{{- if and $sharded (semverCompare "<1.28.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail "shards need Kubernetes 1.28 or later, which tells a pod its index" }}
{{- end -}}
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" $sharded }}
metadata:
  {{- include "plimsoll.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- if $sharded }}
  replicas: {{ mul $shards .Values.replicas }}
  serviceName: {{ include "plimsoll.fullname" . | quote }}
  podManagementPolicy: Parallel
  {{- else }}
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  {{- end }}
  selector:
    matchLabels:
      {{- include "plimsoll.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "plimsoll.labels" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        checksum/config: {{ toJson $resolved.config | sha256sum | quote }}
        {{- range $name, $value := .Values.podAnnotations }}
        {{ quote $name }}: {{ quote $value }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "plimsoll.serviceAccountName" . | quote }}
      automountServiceAccountToken: false
      # A Service called plimsoll would add PLIMSOLL_* variables, which are Plimsoll's settings.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: plimsoll
          image: {{ include "plimsoll.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config=/etc/plimsoll/config/plimsoll.yaml
            {{- if $sharded }}
            - --shard=$(POD_INDEX)/{{ $shards }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or $sharded .Values.prometheusRule.thresholds .Values.extraEnv }}
          env:
            {{- /* A variable and not a key of the config, which an older image would refuse. */}}
            {{- with .Values.prometheusRule.thresholds }}
            {{- $pairs := list }}
            {{- $_ := include "plimsoll.thresholds" (list ($.Files.Glob "files/alerts/*.rules.yml") .) }}
            {{- range $name, $value := . }}
            {{- $pairs = append $pairs (printf "%s=%s" $name (float64 $value | toJson)) }}
            {{- end }}
            - name: PLIMSOLL_ALERTS_THRESHOLD
              value: {{ join "," $pairs | quote }}
            {{- end }}
            {{- if $sharded }}
            - name: POD_INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          {{- with .Values.extraEnvFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: 10308
          {{- range $probe, $path := dict "livenessProbe" "/-/healthy" "readinessProbe" "/-/ready" }}
          {{ $probe }}:
            {{- /* The kubelet has neither the certificate nor the password that a web config asks for. */}}
            {{- if dig "web" "config_file" "" $resolved.config }}
            tcpSocket:
              port: metrics
            {{- else }}
            httpGet:
              path: {{ $path }}
              port: metrics
            {{- end }}
            timeoutSeconds: 5
          {{- end }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/plimsoll/config
              readOnly: true
            - name: tickets
              mountPath: /tmp
            {{- range $index, $secret := keys $resolved.secrets | sortAlpha }}
            - name: login-secret-{{ $index }}
              mountPath: {{ printf "/etc/plimsoll/secrets/%s" $secret | quote }}
              readOnly: true
            {{- end }}
            {{- range $index, $secret := $resolved.caSecrets }}
            - name: ca-secret-{{ $index }}
              mountPath: {{ printf "/etc/plimsoll/ca/%s" $secret | quote }}
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "plimsoll.fullname" . | quote }}
        # Kerberos keeps its tickets in /tmp. Nothing else is ever written.
        - name: tickets
          emptyDir: { medium: Memory, sizeLimit: 1Mi }
        {{- /* `optional: false` is the default, but `podman kube play` 4.3 crashes without it. */}}
        {{- range $index, $secret := keys $resolved.secrets | sortAlpha }}
        - name: login-secret-{{ $index }}
          secret:
            secretName: {{ quote $secret }}
            optional: false
            items:
              {{- range get $resolved.secrets $secret }}
              - key: {{ quote . }}
                path: {{ quote . }}
              {{- end }}
        {{- end }}
        {{- range $index, $secret := $resolved.caSecrets }}
        - name: ca-secret-{{ $index }}
          secret:
            secretName: {{ quote $secret }}
            optional: false
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        {{- $ownPods := dict "labelSelector" (dict "matchLabels" (include "plimsoll.selectorLabels" . | fromYaml)) }}
        {{- range .Values.topologySpreadConstraints }}
        {{- list (ternary . (merge (dict) . $ownPods) (hasKey . "labelSelector")) | toYaml | nindent 8 }}
        {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- toYaml (dict $key $value) | nindent 6 }}
      {{- end }}
      {{- end }}
