image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret of yours with the entries `postgres` (a URL) and `keys` (ROLE:KEY,...).
# Without one, the chart makes it from the two values below.
existingSecret: ""
postgres: ""
keys: ""

# A Secret of type kubernetes.io/tls. If set, both ports speak TLS.
tlsSecret: ""

# The servers size their threads and their memory budget by the limits.
serve:
  replicas: 2
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {cpu: "2", memory: 2Gi}

# With replicas here, training runs on these pods alone. With none, it runs on
# the serving pods. Each holds every index, so it needs as much memory as they.
train:
  replicas: 0
  resources:
    requests: {cpu: "1", memory: 4Gi}
    limits: {cpu: "4", memory: 4Gi}

# How long a stopping pod still takes calls while it reports not ready, and how
# much longer it then has to finish them and save its graphs.
drainSeconds: 10
finishSeconds: 50

# How many serving pods may be evicted at once.
maxUnavailable: 1

service:
  type: ClusterIP
  annotations: {}

# Further variables, such as NEARBOUND_LOG_LEVEL: debug.
env: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
