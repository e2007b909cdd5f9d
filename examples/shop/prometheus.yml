global:
  scrape_interval: 2s

rule_files:
  - ../../deploy/prometheus/alerts.yml

scrape_configs:
  - job_name: kbench-otel
    static_configs:
      - targets: ["127.0.0.1:9464"]
