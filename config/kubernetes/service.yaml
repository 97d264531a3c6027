apiVersion: v1
kind: Service
metadata:
  name: billet
  namespace: billet-system
spec:
  selector: { app.kubernetes.io/name: billet }
  ports:
    - { name: https, port: 443, targetPort: https }
