apiVersion: v1
kind: ServiceAccount
metadata:
  name: billet
  namespace: billet-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet
rules:
  # `get` is for a claim that is so new that the watch has not brought it yet.
  - apiGroups: ['']
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: billet
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: billet
subjects:
  - kind: ServiceAccount
    name: billet
    namespace: billet-system
