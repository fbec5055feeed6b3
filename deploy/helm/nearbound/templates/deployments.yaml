{{- $name := include "nearbound.name" . }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) }}
{{- $roles := dict "serve" (ternary "serve" "all" (gt (int .Values.train.replicas) 0)) }}
{{- if .Values.train.replicas }}{{ $_ := set $roles "train" "train" }}{{ end }}
{{- range $component, $role := $roles }}
{{- $pods := get $.Values $component }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- include "nearbound.labels" . | nindent 4 }}
spec:
  replicas: {{ $pods.replicas }}
  # A new pod has loaded and caught up before an old one stops.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "nearbound.selector" . | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels: {{- include "nearbound.labels" . | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
      annotations:
        # Replaces the pods when the chart's own Secret changes.
        checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds .Values.finishSeconds }}
      automountServiceAccountToken: false
      # They would add variables that begin with NEARBOUND_, like the server's own.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "nearbound.selector" . | nindent 14 }}
              app.kubernetes.io/component: {{ $component }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: nearbound
          image: "{{ required "set image.repository to where you pushed the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          ports:
            - {name: grpc, containerPort: 7700}
            - {name: http, containerPort: 7701}
          env:
            {{- range $variable, $entry := dict "NEARBOUND_POSTGRES" "postgres" "NEARBOUND_KEYS" "keys" }}
            - name: {{ $variable }}
              valueFrom:
                secretKeyRef: {name: {{ $.Values.existingSecret | default $name | quote }}, key: {{ $entry }}}
            {{- end }}
            {{- $env := dict "NEARBOUND_ROLE" $role "NEARBOUND_LOG_FORMAT" "json" "NEARBOUND_SCRATCH" "/var/lib/nearbound" }}
            {{- if eq $component "serve" }}{{ $_ := set $env "NEARBOUND_DRAIN" .Values.drainSeconds }}{{ end }}
            {{- if .Values.tlsSecret }}
            {{- $_ := set $env "NEARBOUND_TLS_CERTIFICATE" "/etc/nearbound/tls/tls.crt" }}
            {{- $_ := set $env "NEARBOUND_TLS_KEY" "/etc/nearbound/tls/tls.key" }}
            {{- end }}
            {{- range $variable, $value := mergeOverwrite $env .Values.env }}
            - {name: {{ $variable }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
            {{- end }}
          # The server is live while it loads and while PostgreSQL is down.
          livenessProbe:
            httpGet: {path: /livez, port: http, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
          {{- if eq $component "serve" }}
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
          {{- end }}
          resources: {{- toYaml $pods.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /etc/nearbound/tls, readOnly: true}
            {{- end }}
            - {name: scratch, mountPath: /var/lib/nearbound}
      volumes:
        {{- if .Values.tlsSecret }}
        - name: tls
          secret: {secretName: {{ .Values.tlsSecret | quote }}}
        {{- end }}
        # The indexes' files, which outlast a restart of the container.
        - name: scratch
          emptyDir: {}
{{- end }}
{{- end }}
