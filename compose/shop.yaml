# The pipeline that compose.yaml runs. Its host names resolve only inside the containers.
source:
  uri: mongodb://mongodb:27017/?replicaSet=rs0
  database: app_db
kafka:
  bootstrap.servers: kafka:19092
  registry.url: http://registry:8080
sink:
  jdbc-url: jdbc:clickhouse://clickhouse:8123
pipeline:
  parallelism: 2
