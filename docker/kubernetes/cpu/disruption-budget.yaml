apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nookvox
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: nookvox }
