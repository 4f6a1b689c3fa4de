# What `kubectl pfx-trace` needs. Apply it once, then add people to the group pfx-trace-users, or
# bind the two roles to them. A tracer can read the memory of any process on its node, so whoever
# may start pods in this namespace is in effect an administrator of the nodes.
apiVersion: v1
kind: Namespace
metadata:
  name: pfx-trace
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# To find the pods to trace. A RoleBinding in place of the one below confines this to a namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: pfx-trace-find-pods
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services, replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: pfx-trace-find-pods
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pfx-trace-find-pods}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: pfx-trace-users}
---
# To run the tracer pods, and the Job whose deadline removes them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: run-tracers
  namespace: pfx-trace
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: run-tracers
  namespace: pfx-trace
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: run-tracers}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: pfx-trace-users}
