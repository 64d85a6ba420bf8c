# Two replicas on one PostgreSQL, behind nginx. See docs/deployment.md.
x-replica: &replica
  build: .
  restart: unless-stopped
  env_file: .env
  environment:
    TWINTRACK_TOKENS: ${TWINTRACK_TOKENS:?set it in .env}
    TWINTRACK_MODEL: ${TWINTRACK_MODEL:?set it in .env, with a provider or a base URL}
    TWINTRACK_DATABASE_URL: postgresql://twintrack@postgres/twintrack
    # Outside the URL, a password needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  # Time for open streams to finish.
  stop_grace_period: 60s
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: twintrack
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "twintrack"]
      interval: 2s
      retries: 30

  replica1: *replica
  replica2: *replica

  nginx:
    image: nginx:1.28
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    # nginx looks the replicas up once, at its start.
    depends_on:
      replica1: { condition: service_healthy, restart: true }
      replica2: { condition: service_healthy, restart: true }

volumes:
  postgres:
