apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: kbench-otel
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      kbench-otel/monitored: "true"
  podMetricsEndpoints:
    - port: kbench-metrics
      interval: 10s
      relabelings:
        # A job for each application, so that one which loses its monitor is missed while the others still report.
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_name]
          targetLabel: job
          replacement: kbench-otel/$1
---
# What a Collector drops never reaches a monitor, so only its own metrics can tell.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: kbench-collector
spec:
  namespaceSelector:
    any: true
  selector:
    matchLabels:
      app.kubernetes.io/name: kbench-collector
  podMetricsEndpoints:
    - port: own-metrics
      interval: 10s
      relabelings:
        - action: replace
          targetLabel: job
          replacement: otelcol-kbench
