# An example that has not been run: two replicas on one PostgreSQL. See README.md.
name: writgate

x-replica: &replica
  image: writgate
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 15s
  depends_on:
    db: {condition: service_healthy}
  environment:
    WRITGATE_DB: postgres://writgate@db/writgate
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a random value}
    # The first replica to start makes the keys, and the other finds them.
    WRITGATE_KEYS: /keys
    WRITGATE_POLICY: safe
    WRITGATE_AUTH_TOKEN: ${WRITGATE_AUTH_TOKEN:?set it to a random value}
    WRITGATE_OPERATOR_TOKEN: ${WRITGATE_OPERATOR_TOKEN:?set it to another random value}

services:
  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: writgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a random value}
    volumes: ["db:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, writgate]
      interval: 2s
      retries: 30

  first:
    <<: *replica
    ports: ["127.0.0.1:8787:8787"]
    volumes: ["keys:/keys", "workspace:/workspace", "first:/var/lib/writgate"]

  second:
    <<: *replica
    ports: ["127.0.0.1:8788:8787"]
    volumes: ["keys:/keys", "workspace:/workspace", "second:/var/lib/writgate"]

volumes: {db: {}, keys: {}, workspace: {}, first: {}, second: {}}
