# What the agents export to. Every Collector routes a trace id to the same replica, so there can be any number.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kbench-collector
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: kbench-collector
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kbench-collector
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: collector
          image: otel/opentelemetry-collector-contrib:0.159.0
          args: [--config, /etc/collector/fleet.yml]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: GOMEMLIMIT, value: 1200MiB} # Just under where the memory limiter starts to refuse.
            - {name: BACKEND_ENDPOINT, value: "backend.example.org:4317"}
            - name: KBENCH_RECEIVER_TOKEN
              valueFrom:
                secretKeyRef: {name: kbench-tokens, key: receiver}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: health, containerPort: 13133}
            - {name: own-metrics, containerPort: 8888}
          readinessProbe:
            httpGet: {path: /, port: health}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/collector, readOnly: true}
      volumes:
        - name: config
          configMap: {name: kbench-collector}
---
apiVersion: v1
kind: Service
metadata:
  name: kbench-collector
spec:
  selector:
    app.kubernetes.io/name: kbench-collector
  ports:
    - {name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: grpc}
    - {name: otlp-http, port: 4318, targetPort: otlp-http}
