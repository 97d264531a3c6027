apiVersion: v1
kind: Namespace
metadata:
  name: billet-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
