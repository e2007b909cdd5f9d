# A pattern for your own agent: put in its name, its command, and an image that has kbench-otel installed beside it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
  labels: &labels
    app.kubernetes.io/name: agent
    kbench-otel/monitored: "true"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: agent
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          image: registry.example.org/your-agent:1.0
          command: [kbench-otel, run, --, python, agent.py]
          env:
            # From `kbench-otel seal`, so that no pod holds the list itself.
            - {name: KBENCH_FORGET_SET, value: /etc/kbench/forget.sealed}
            - {name: KBENCH_SEAL_KEY_FILE, value: /etc/kbench-seal/key}
            - {name: KBENCH_METRICS_HOST, value: 0.0.0.0}
            - {name: KBENCH_METRICS_PORT, value: "9464"}
            # So that findings outlive the pod:
            # - {name: KBENCH_OTLP_ENDPOINT, value: "http://otel-collector:4318"}
            - name: KBENCH_STATUS_TOKEN
              valueFrom:
                secretKeyRef: {name: kbench-tokens, key: status, optional: true}
            - name: KBENCH_DRILL_TOKEN
              valueFrom:
                secretKeyRef: {name: kbench-tokens, key: drill, optional: true}
          ports:
            - {name: kbench-metrics, containerPort: 9464}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # The whole folder: a file mounted with subPath is never updated.
            - {name: forget-set, mountPath: /etc/kbench, readOnly: true}
            - {name: seal-key, mountPath: /etc/kbench-seal, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: forget-set
          secret:
            secretName: kbench-forget-set
            defaultMode: 0440
        - name: seal-key
          secret:
            secretName: kbench-seal-key
            defaultMode: 0440
        - name: tmp
          emptyDir: {}
