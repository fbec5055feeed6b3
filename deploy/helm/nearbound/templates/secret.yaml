{{- if not .Values.existingSecret }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "nearbound.name" . }}
  labels: {{- include "nearbound.labels" . | nindent 4 }}
stringData:
  postgres: {{ required "set postgres to the database's URL, or set existingSecret" .Values.postgres | quote }}
  keys: {{ required "set keys to admin:KEY, or set existingSecret" .Values.keys | quote }}
{{- end }}
