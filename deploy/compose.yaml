# PostgreSQL, two replicas and a balancer on one host. See docs/deployment.md.
name: nearbound

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: nearbound
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?set it to a new secret}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the image's first, temporary server listens on a socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=nearbound]
      interval: 2s
      retries: 30

  nearbound:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    deploy:
      replicas: 2
      resources:
        # The server sizes its threads and its memory budget by these.
        limits:
          cpus: "${REPLICA_CPUS:-1}"
          memory: ${REPLICA_MEMORY:-2g}
    environment:
      NEARBOUND_POSTGRES: postgresql://nearbound@postgres/nearbound
      PGPASSWORD: *password
      NEARBOUND_KEYS: ${NEARBOUND_KEYS:?set it to admin:KEY with a new secret as KEY}
      NEARBOUND_DRAIN: "3"
      NEARBOUND_EMBEDDER: minilm=http://embedder:11434/v1#all-minilm
    stop_grace_period: 1m
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      postgres:
        condition: service_healthy

  # Only with --profile text. It downloads all-MiniLM-L6-v2 at its first start.
  embedder:
    profiles: [text]
    image: ollama/ollama
    restart: unless-stopped
    entrypoint: [sh, -c, "(until ollama show all-minilm || ollama pull all-minilm; do sleep 2; done) & exec ollama serve"]
    volumes:
      - models:/root/.ollama
    healthcheck:
      test: [CMD, ollama, show, all-minilm]
      interval: 5s
      start_period: 10m

  balancer:
    image: haproxy:2.6
    restart: unless-stopped
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    # On loopback, since nothing here encrypts the keys.
    ports:
      - 127.0.0.1:7700:7700
      - 127.0.0.1:7701:7701
    depends_on:
      nearbound:
        condition: service_healthy

volumes:
  models:
  postgres:
