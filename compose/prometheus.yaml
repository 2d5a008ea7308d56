global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - alerts.yaml

scrape_configs:
  - job_name: flink
    # Through DNS, so that `up --scale taskmanager=2` needs no change here.
    dns_sd_configs:
      - names: [jobmanager, taskmanager]
        type: A
        port: 9249
