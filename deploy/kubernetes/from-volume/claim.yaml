apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: kbench-forget-set
spec:
  # Every replica reads it while your export job writes it. Choose a storage class that allows this, and encrypts.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 2Gi # For 250,000 sealed subjects, and their next version beside them.
