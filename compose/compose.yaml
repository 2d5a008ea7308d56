# The whole pipeline on one machine. From the root of the checkout:
#
#   mvn -DskipTests package
#   docker compose -f compose/compose.yaml up --detach
#
#   MongoDB     mongodb://127.0.0.1:27017/?directConnection=true
#   Kafka       127.0.0.1:9092
#   Registry    http://127.0.0.1:8080
#   ClickHouse  http://127.0.0.1:8123/play    try SELECT * FROM app_db.orders
#   Flink       http://127.0.0.1:8081
#   Prometheus  http://127.0.0.1:9090
#   Grafana     http://127.0.0.1:3000
#
# Nothing here asks for a password, so every port is published on loopback only.
name: millrace

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 12
  start_period: 60s

# Without this, Docker makes an empty folder in place of a file that is missing.
x-file: &file
  type: bind
  read_only: true
  bind:
    create_host_path: false

x-flink: &flink
  image: flink:1.20.3-java17
  restart: unless-stopped
  environment:
    FLINK_PROPERTIES: |
      jobmanager.rpc.address: jobmanager
      rest.address: jobmanager
      taskmanager.numberOfTaskSlots: 4
      taskmanager.memory.process.size: 3g
      taskmanager.memory.managed.fraction: 0.05
      execution.checkpointing.dir: file:///state/checkpoints
      execution.checkpointing.savepoint-dir: file:///state/savepoints
      metrics.reporter.prometheus.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
      metrics.reporter.prometheus.port: 9249
      metrics.reporter.prometheus.filterLabelValueCharacters: false

x-pipeline-file: &pipeline-file
  <<: *file
  source: ./shop.yaml
  target: /millrace/shop.yaml

services:
  mongodb:
    image: mongo:8.0.23
    restart: unless-stopped
    command: [--replSet=rs0, --bind_ip_all, --quiet]
    ports: ["127.0.0.1:27017:27017"]
    volumes: ["mongodb:/data/db"]
    healthcheck:
      <<: *health
      test: [CMD, mongosh, --quiet, --eval, "db.adminCommand({ping: 1})"]

  mongodb-setup:
    image: mongo:8.0.23
    command: [mongosh, --quiet, "mongodb://mongodb/?directConnection=true", /setup.js]
    volumes:
      - {<<: *file, source: ./mongodb-setup.js, target: /setup.js}
    depends_on:
      mongodb: {condition: service_healthy}

  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A client goes on to the address that the broker advertises, so each network has a listener.
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      # The defaults need three brokers, and capture writes in transactions.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      interval: 15s
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]

  # By default the registry keeps schemas in memory, and a topic is unreadable without them.
  registry-db:
    image: postgres:17.6
    restart: unless-stopped
    environment:
      POSTGRES_USER: registry
      POSTGRES_PASSWORD: registry
    volumes: ["registry:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP, which the temporary server of the first start does not answer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=registry]

  registry:
    image: apicurio/apicurio-registry:3.3.3
    restart: unless-stopped
    environment:
      APICURIO_STORAGE_KIND: sql
      APICURIO_STORAGE_SQL_KIND: postgresql
      APICURIO_DATASOURCE_URL: jdbc:postgresql://registry-db/registry
      APICURIO_DATASOURCE_USERNAME: registry
      APICURIO_DATASOURCE_PASSWORD: registry
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      registry-db: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9000/health/ready"]

  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    restart: unless-stopped
    environment:
      # Otherwise a user without a password may connect only from inside the container.
      CLICKHOUSE_SKIP_USER_SETUP: 1
    ulimits:
      nofile: 262144
    ports: ["127.0.0.1:8123:8123"]
    volumes: ["clickhouse:/var/lib/clickhouse"]
    healthcheck:
      <<: *health
      test: [CMD, clickhouse-client, --query, SELECT 1]

  # A new volume belongs to root, and Flink does not run as root.
  flink-setup:
    image: flink:1.20.3-java17
    user: root
    entrypoint: [chown, "flink:flink", /state]
    volumes: ["flink:/state"]

  jobmanager:
    <<: *flink
    command: jobmanager
    ports: ["127.0.0.1:8081:8081"]
    volumes: ["flink:/state"]
    depends_on:
      flink-setup: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, "</dev/tcp/jobmanager/8081"]

  taskmanager:
    <<: *flink
    command: taskmanager
    volumes: ["flink:/state"]
    depends_on:
      jobmanager: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9249"]

  # Each job stays attached to its container, so that a second `up` does not submit it twice and
  # stopping the container stops the job. A job that is submitted anew starts without a checkpoint.
  capture:
    <<: *flink
    command: [flink, run, --shutdownOnAttachedExit, /millrace/capture-job.jar, /millrace/shop.yaml]
    volumes:
      - {<<: *file, source: ../capture-job/target/capture-job.jar, target: /millrace/capture-job.jar}
      - *pipeline-file
    depends_on:
      taskmanager: {condition: service_healthy}
      mongodb-setup: {condition: service_completed_successfully}
      kafka: {condition: service_healthy}
      registry: {condition: service_healthy}

  load:
    <<: *flink
    command: [flink, run, --shutdownOnAttachedExit, /millrace/load-job.jar, /millrace/shop.yaml]
    volumes:
      - {<<: *file, source: ../load-job/target/load-job.jar, target: /millrace/load-job.jar}
      - *pipeline-file
    depends_on:
      taskmanager: {condition: service_healthy}
      kafka: {condition: service_healthy}
      registry: {condition: service_healthy}
      clickhouse: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - {<<: *file, source: ./prometheus.yaml, target: /etc/prometheus/prometheus.yml}
      - {<<: *file, source: ../ops/prometheus/alerts.yaml, target: /etc/prometheus/alerts.yaml}
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/millrace.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - {<<: *file, source: ./grafana/datasources, target: /etc/grafana/provisioning/datasources}
      - {<<: *file, source: ./grafana/dashboards, target: /etc/grafana/provisioning/dashboards}
      - {<<: *file, source: ../ops/grafana/millrace.json, target: /dashboards/millrace.json}
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]

volumes:
  mongodb:
  kafka:
  registry:
  clickhouse:
  flink:
  prometheus:
