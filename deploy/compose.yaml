# Recibo with its own PostgreSQL and Redis, on one machine. docs/containers.md has the steps.
name: recibo

x-recibo: &recibo
  image: recibo:0.2.0
  pull_policy: never
  env_file: .env
  environment:
    DATABASE_URL: postgresql://recibo:${POSTGRES_PASSWORD:?Write it in deploy/.env}@postgresql/recibo
    REDIS_URL: redis://redis:6379/0
    RECIBO_SECRET_KEY: ${RECIBO_SECRET_KEY:?Write it in deploy/.env}
    # The gateway below, from which a front on this machine is seen to connect.
    RECIBO_TRUSTED_PROXIES: 172.29.80.1
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  migrate:
    <<: *recibo
    command: [migrate]
    depends_on:
      postgresql: { condition: service_healthy }

  web:
    <<: *recibo
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    restart: unless-stopped
    stop_grace_period: 20s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=8)"]
      interval: 10s
      timeout: 10s
      start_period: 30s
    depends_on:
      migrate: { condition: service_completed_successfully }

  worker:
    <<: *recibo
    command: [worker]
    restart: unless-stopped
    stop_grace_period: 60s
    depends_on:
      migrate: { condition: service_completed_successfully }
      redis: { condition: service_started }

  postgresql:
    image: postgres:17
    environment:
      POSTGRES_USER: recibo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    # Statements and the details of errors quote personal data.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    volumes: ["postgresql:/var/lib/postgresql/data"]
    shm_size: 256m
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the server that creates the database at the first start listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, recibo]
      interval: 2s
      retries: 30

  redis:
    image: redis:8
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  postgresql:

networks:
  default:
    ipam:
      config: [{ subnet: 172.29.80.0/24, gateway: 172.29.80.1 }]
