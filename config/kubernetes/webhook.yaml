# One endpoint, registered twice, so that an outage stops only the pods that require a dataset.
# Fill in each `caBundle`: see docs/guides/steer-pods.md.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: billet
webhooks:
  - name: required.billet.billet-system.svc
    failurePolicy: Fail
    matchConditions:
      - name: requires-a-dataset
        expression: >-
          object.metadata.labels.exists(key, key.startsWith('fluid.io/dataset.') && key.endsWith('.sched')
          && object.metadata.labels[key] == 'required')
    objectSelector:
      matchLabels: { fuse.serverful.fluid.io/inject: 'true' }
      matchExpressions:
        - { key: fluid.io/enable-injection, operator: NotIn, values: ['false'] }
        - { key: done.sidecar.fluid.io/inject, operator: NotIn, values: ['true'] }
        - { key: serverless.fluid.io/inject, operator: NotIn, values: ['true'] }
        - { key: fuse.sidecar.fluid.io/inject, operator: NotIn, values: ['true'] }
    rules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE] }
    clientConfig:
      service: { namespace: billet-system, name: billet, path: /kubernetes/mutate }
      caBundle: ''
    admissionReviewVersions: [v1]
    sideEffects: None
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 5
  - name: preferred.billet.billet-system.svc
    failurePolicy: Ignore
    matchConditions:
      - name: requires-no-dataset
        expression: >-
          !object.metadata.labels.exists(key, key.startsWith('fluid.io/dataset.') && key.endsWith('.sched')
          && object.metadata.labels[key] == 'required')
    objectSelector:
      matchLabels: { fuse.serverful.fluid.io/inject: 'true' }
      matchExpressions:
        - { key: fluid.io/enable-injection, operator: NotIn, values: ['false'] }
        - { key: done.sidecar.fluid.io/inject, operator: NotIn, values: ['true'] }
        - { key: serverless.fluid.io/inject, operator: NotIn, values: ['true'] }
        - { key: fuse.sidecar.fluid.io/inject, operator: NotIn, values: ['true'] }
    rules:
      - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE] }
    clientConfig:
      service: { namespace: billet-system, name: billet, path: /kubernetes/mutate }
      caBundle: ''
    admissionReviewVersions: [v1]
    sideEffects: None
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 5
