apiVersion: apps/v1
kind: Deployment
metadata:
  name: kbench-receiver
  labels: &labels
    app.kubernetes.io/name: kbench-receiver
    kbench-otel/monitored: "true"
spec:
  # docs/deploy.md#a-fleet shows how to size this. There is no autoscaler, since each change splits the traces under way.
  replicas: 3
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: kbench-receiver
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A Service called kbench-metrics, say, would set KBENCH_METRICS_PORT.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: receiver
          image: kbench-otel
          args: [serve]
          env:
            # From `kbench-otel seal`, so that no pod holds the list itself.
            - {name: KBENCH_FORGET_SET, value: /etc/kbench/forget.sealed}
            - {name: KBENCH_SEAL_KEY_FILE, value: /etc/kbench-seal/key}
            - {name: KBENCH_RECEIVER_HOST, value: 0.0.0.0}
            - {name: KBENCH_METRICS_HOST, value: 0.0.0.0}
            - {name: KBENCH_METRICS_PORT, value: "9464"}
            - {name: KBENCH_STATE_BYTES, value: "268435456"}
            # Findings go on to your back end, and so outlive the pod. The copy that comes back here is not scanned.
            - {name: KBENCH_OTLP_ENDPOINT, value: "http://kbench-collector:4318"}
            - name: KBENCH_RECEIVER_TOKEN
              valueFrom:
                secretKeyRef: {name: kbench-tokens, key: receiver}
            - name: KBENCH_STATUS_TOKEN
              valueFrom:
                secretKeyRef: {name: kbench-tokens, key: status, optional: true}
            - name: KBENCH_DRILL_TOKEN
              valueFrom:
                secretKeyRef: {name: kbench-tokens, key: drill, optional: true}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: kbench-metrics, containerPort: 9464}
          # The ports open once the forget set is compiled, which takes a while for a large one.
          startupProbe:
            httpGet: {path: /healthz, port: otlp-http}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: otlp-http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: otlp-http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Keep receiving until the Collectors' DNS look-ups have dropped this pod.
            preStop:
              exec: {command: [sleep, "20"]}
          resources:
            requests: {cpu: "1", memory: 1536Mi} # One replica uses one core at the most.
            limits: {memory: 1536Mi}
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
---
# Headless, so that its name resolves to every replica and the Collector does the balancing.
apiVersion: v1
kind: Service
metadata:
  name: kbench-receiver
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: kbench-receiver
  ports:
    - {name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kbench-receiver
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kbench-receiver
