apiVersion: v1
kind: Service
metadata:
  name: {{ include "nearbound.name" . }}
  labels: {{- include "nearbound.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "nearbound.selector" . | nindent 4 }}
    app.kubernetes.io/component: serve
  ports: {{- include "nearbound.ports" . | nindent 4 }}
---
# Resolves to every ready pod, for clients and balancers that spread single calls.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "nearbound.name" . }}-replicas
  labels: {{- include "nearbound.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "nearbound.selector" . | nindent 4 }}
    app.kubernetes.io/component: serve
  ports: {{- include "nearbound.ports" . | nindent 4 }}
