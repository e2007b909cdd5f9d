# A leak is sent on within 10 s (scrape) + 10 s (rules) + 10 s (Alertmanager's group_wait).
global:
  scrape_interval: 10s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

# A job whose name starts with "kbench" alerts even if its target has never answered.
scrape_configs:
  - job_name: kbench-otel
    static_configs:
      - targets: [demo:9464]

  # For batch jobs, list your Pushgateway here.
  - job_name: kbench-pushgateway
    honor_labels: true
    static_configs:
      - targets: []

  # For a fleet, list port 8888 of each Collector here. A name that started with "kbench" would make it a monitor.
  - job_name: otelcol-kbench
    static_configs:
      - targets: []
