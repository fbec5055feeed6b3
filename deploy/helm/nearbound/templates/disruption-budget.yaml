apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "nearbound.name" . }}
  labels: {{- include "nearbound.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  selector:
    matchLabels: {{- include "nearbound.selector" . | nindent 6 }}
      app.kubernetes.io/component: serve
