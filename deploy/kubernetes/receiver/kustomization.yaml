apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - receiver.yaml
  - ../../collector
# images: [{name: kbench-otel, newName: registry.example.org/kbench-otel, newTag: 0.1.0}]
# For a sealed set over 1 MiB, or about 500 subjects:
# components: [../from-volume]
