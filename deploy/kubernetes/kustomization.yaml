apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - monitoring
  - agent
# For a sealed set over 1 MiB, or about 500 subjects:
# components: [from-volume]
