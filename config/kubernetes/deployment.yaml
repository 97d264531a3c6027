# The webhook keeps no state, so the replicas share nothing and their stores are scratch space.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billet
  namespace: billet-system
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: billet }
  template:
    metadata:
      labels: { app.kubernetes.io/name: billet }
    spec:
      serviceAccountName: billet
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: billet }
      containers:
        - name: billet
          image: registry.example.com/billet:0.1.0 # Yours, built from the Dockerfile beside this file.
          args:
            - serve
            - --listen=0.0.0.0:8443
            - --data=/var/lib/billet
            - --workers=0
            - --tokens=/etc/billet/tokens/tokens.yaml # The webhook and the probes take none.
            - --tls-cert=/etc/billet/tls/tls.crt
            - --tls-key=/etc/billet/tls/tls.key
          ports:
            - { name: https, containerPort: 8443 }
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            initialDelaySeconds: 15
            timeoutSeconds: 5
          # Keeps answering while the API server learns that this replica is going.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/billet }
            - { name: tls, mountPath: /etc/billet/tls, readOnly: true }
            - { name: tokens, mountPath: /etc/billet/tokens, readOnly: true }
      volumes:
        - name: data
          emptyDir: { sizeLimit: 1Gi }
        - name: tls
          secret: { secretName: billet-tls }
        - name: tokens
          secret: { secretName: billet-tokens }
