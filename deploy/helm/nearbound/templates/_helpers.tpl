{{/* Leaves room within 63 characters for a suffix. */}}
{{- define "nearbound.name" -}}
{{- ternary .Release.Name (printf "%s-nearbound" .Release.Name) (contains "nearbound" .Release.Name) | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "nearbound.selector" -}}
app.kubernetes.io/name: nearbound
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "nearbound.labels" -}}
{{ include "nearbound.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "nearbound.ports" -}}
- name: grpc
  port: 7700
  targetPort: grpc
  appProtocol: {{ if .Values.tlsSecret }}tls{{ else }}kubernetes.io/h2c{{ end }}
- name: http
  port: 7701
  targetPort: http
{{- end }}
