# docker compose -f deploy/compose.yml up --build
name: kbench-otel

services:
  demo:
    build: ..
    image: kbench-otel
    command: [demo, --serve, --metrics-host, 0.0.0.0, --metrics-port, "9464"]
    environment:
      # Optional. With it, http://localhost:9464/?token=... shows the subject ids.
      KBENCH_STATUS_TOKEN: ${KBENCH_STATUS_TOKEN:-}
    ports: ["127.0.0.1:9464:9464"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]

  prometheus:
    image: prom/prometheus:v2.42.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://localhost:9090
      - --enable-feature=exemplar-storage
    volumes: ["./prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.25.0
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://localhost:9093
      - --cluster.listen-address=
    volumes: ["./prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro"]
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      # Visitors can only look, and there is no account, so there is no password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/leaks.json
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/kbench.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/kbench.yml:ro
      - ../dashboards/leaks.json:/etc/grafana/dashboards/leaks.json:ro
      - ../dashboards/sight.json:/etc/grafana/dashboards/sight.json:ro
    ports: ["127.0.0.1:3000:3000"]
