# Generated from charts/crdguard by `make generate`. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "crdguard"
  name: crdguard
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: "crdguard"
      app.kubernetes.io/instance: "crdguard"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "crdguard"
  name: "crdguard"
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
automountServiceAccountToken: false
---
# The replicas fill this Secret. It is here so that it is removed with the rest.
apiVersion: v1
kind: Secret
metadata:
  namespace: "crdguard"
  name: crdguard-tls
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
type: Opaque
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: "crdguard"
  name: crdguard-policy
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
data:
  policy.yaml: |
    mode: enforce
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crdguard
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # To warn of a conversion webhook whose Service does not exist.
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  # To learn whether the writer of a CRD may be told about its objects.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # To publish the secret path and the CA. A ValidatingAdmissionPolicy allows no other change.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [crdguard]
    verbs: [get, list, watch, patch]
  # RBAC cannot say "every custom resource", so crdguard names each in this role. A ValidatingAdmissionPolicy allows nothing else there.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [crdguard-reader]
    verbs: [get, update, escalate]
---
# crdguard writes the rules: list on each installed CRD.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crdguard-reader
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crdguard
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crdguard
subjects:
  - kind: ServiceAccount
    name: "crdguard"
    namespace: "crdguard"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crdguard-reader
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crdguard-reader
subjects:
  - kind: ServiceAccount
    name: "crdguard"
    namespace: "crdguard"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "crdguard"
  name: crdguard
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
rules:
  # A create cannot be confined to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [crdguard]
    verbs: [get, update]
  # To publish no secret path while pods that do not know it still answer.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [crdguard]
    verbs: [get]
  # With patch and create, a server-side apply can put back this one Secret.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [crdguard-tls]
    verbs: [get, list, watch, update, patch, create]
---
# For denials and the background audit. Kubernetes keeps the Events of cluster-scoped objects in the namespace "default".
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: default
  name: crdguard-events
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
rules:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "crdguard"
  name: crdguard
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: crdguard
subjects:
  - kind: ServiceAccount
    name: "crdguard"
    namespace: "crdguard"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: default
  name: crdguard-events
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: crdguard-events
subjects:
  - kind: ServiceAccount
    name: "crdguard"
    namespace: "crdguard"
---
apiVersion: v1
kind: Service
metadata:
  namespace: "crdguard"
  name: crdguard
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
spec:
  sessionAffinity: ClientIP
  selector:
    app.kubernetes.io/name: "crdguard"
    app.kubernetes.io/instance: "crdguard"
  ports:
    - name: webhook
      port: 9443
      targetPort: webhook
    - name: metrics
      port: 8080
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "crdguard"
  name: crdguard
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: "crdguard"
      app.kubernetes.io/instance: "crdguard"
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: crdguard
        app.kubernetes.io/name: crdguard
        app.kubernetes.io/version: v0.2.0
      annotations:
        checksum/policy: 26b55f4d2ccc1755a0fd08da83d63b1a8645ba7e5ce90f9e14d1952996f1fafb
    spec:
      serviceAccountName: "crdguard"
      automountServiceAccountToken: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: "crdguard"
              app.kubernetes.io/instance: "crdguard"
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: webhook
          image: "crdguard:v0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - --config=/etc/crdguard/policy/policy.yaml
            - --listen=:10250
            - --health-listen=:8081
            - --metrics-listen=:8080
            - --shutdown-delay=5s
            - --namespace=crdguard
            - --lease=crdguard
            - --deployment=crdguard
            - --audit=true
            - --webhook-configuration=crdguard
            - --secret-path-lifetime=1h
            - --service=crdguard
            - --cert-secret=crdguard-tls
            - --cert-lifetime=8760h
            - --reader-role=crdguard-reader
          env:
            - name: CRDGUARD_MEMORY_LIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
          ports:
            - name: webhook
              containerPort: 10250
            - name: health
              containerPort: 8081
            - name: metrics
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: policy
              mountPath: /etc/crdguard/policy
              readOnly: true
      volumes:
        - name: policy
          configMap:
            name: crdguard-policy
---
# None of these guards anything, so none may block a write during an outage.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: crdguard
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
webhooks:
  - name: namespace.crdguard.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "crdguard"
        name: crdguard
        port: 9443
        path: /mutate-namespace
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [clusterrolebindings]
        operations: [CREATE, UPDATE]
        scope: Cluster
      - apiGroups: [apiregistration.k8s.io]
        apiVersions: [v1]
        resources: [apiservices]
        operations: [CREATE, UPDATE]
        scope: Cluster
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [CREATE, UPDATE]
        scope: Cluster
    matchConditions:
      - name: lacks-a-namespace
        expression: >-
          object.?subjects.orValue([]).exists(s, s.?kind.orValue('') == 'ServiceAccount' && s.?namespace.orValue('') == '') ||
          [object.?spec.?service, object.?spec.?conversion.?webhook.?clientConfig.?service].exists(s,
          s.hasValue() && s.value().?namespace.orValue('') == '')
  - name: change-cause.crdguard.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "crdguard"
        name: crdguard
        port: 9443
        path: /mutate-change-cause
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","crdguard"]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: may-change-the-history
        expression: >-
          oldObject == null || object.spec.?template != oldObject.spec.?template ||
          object.metadata.?annotations != oldObject.metadata.?annotations || object.spec.?paused != oldObject.spec.?paused
  # After the namespace webhook, which may correct what this one would warn of.
  - name: explain.crdguard.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "crdguard"
        name: crdguard
        port: 9443
        path: /mutate-crds
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [CREATE, UPDATE]
        scope: Cluster
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: crdguard
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
  annotations:
    crdguard.io/secret-path: crds.crdguard.io
webhooks:
  - name: crds.crdguard.io
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "crdguard"
        name: crdguard
        port: 9443
    # A denial that is no dry run leaves an Event.
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 15
    rules:
      # Never the status: an outage would then keep new CRDs from being established.
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [CREATE, UPDATE, DELETE]
        scope: Cluster
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crdguard-reader
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [clusterroles]
        resourceNames: [crdguard-reader]
        operations: [CREATE, UPDATE]
        scope: Cluster
  validations:
    - message: crdguard's reader role may hold only list, on named resources of API groups that have a dot in their name
      expression: >-
        !has(object.rules) || object.rules == null || object.rules.all(rule,
        rule.verbs == ['list'] && !has(rule.nonResourceURLs) &&
        rule.apiGroups.all(group, group.contains('.')) && !('*' in rule.resources))
    - message: crdguard's reader role may have no aggregation rule
      expression: "!has(object.aggregationRule)"
    - message: crdguard may not relabel its reader role, which could aggregate it into other roles
      expression: >-
        !(request.userInfo.username == 'system:serviceaccount:crdguard:crdguard') || object.metadata.?labels == oldObject.metadata.?labels
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crdguard-webhooks
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        resourceNames: [crdguard]
        operations: [UPDATE]
        scope: Cluster
  matchConditions:
    - name: by-crdguard
      expression: request.userInfo.username == 'system:serviceaccount:crdguard:crdguard'
  variables:
    - name: new
      expression: dyn(object.?webhooks.orValue([]))
    - name: old
      expression: dyn(oldObject.?webhooks.orValue([]))
  validations:
    - message: crdguard may change nothing in its webhooks but caBundle and the secret path
      expression: >-
        variables.new.map(w, w.name) == variables.old.map(w, w.name) &&
        variables.new.all(w, variables.old.all(o, w.name != o.name ||
        w.?rules == o.?rules &&
        w.?failurePolicy == o.?failurePolicy &&
        w.?matchPolicy == o.?matchPolicy &&
        w.?matchConditions == o.?matchConditions &&
        w.?namespaceSelector == o.?namespaceSelector &&
        w.?objectSelector == o.?objectSelector &&
        w.?timeoutSeconds == o.?timeoutSeconds &&
        w.?sideEffects == o.?sideEffects &&
        w.?admissionReviewVersions == o.?admissionReviewVersions &&
        w.?reinvocationPolicy == o.?reinvocationPolicy &&
        w.clientConfig.?url == o.clientConfig.?url &&
        w.clientConfig.?service.?namespace == o.clientConfig.?service.?namespace &&
        w.clientConfig.?service.?name == o.clientConfig.?service.?name &&
        w.clientConfig.?service.?port == o.clientConfig.?service.?port &&
        (w.clientConfig.?service.?path == o.clientConfig.?service.?path ||
        w.name == 'crds.crdguard.io' && w.clientConfig.?service.?path.orValue('').matches('^/validate-crds/[0-9a-f]{32}$'))))
    - message: crdguard may not change the metadata of its webhook configurations
      expression: >-
        dyn(object.metadata).?labels == dyn(oldObject.metadata).?labels &&
        dyn(object.metadata).?annotations == dyn(oldObject.metadata).?annotations &&
        dyn(object.metadata).?ownerReferences == dyn(oldObject.metadata).?ownerReferences &&
        dyn(object.metadata).?finalizers == dyn(oldObject.metadata).?finalizers
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: crdguard-secret
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        resourceNames: [crdguard-tls]
        operations: [CREATE]
        scope: Namespaced
  matchConditions:
    - name: by-crdguard
      expression: request.userInfo.username == 'system:serviceaccount:crdguard:crdguard'
  validations:
    - message: crdguard's Secret must be Opaque, or Kubernetes could fill it with another account's token
      expression: object.type == 'Opaque'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: crdguard-reader
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
spec:
  policyName: crdguard-reader
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: crdguard-webhooks
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
spec:
  policyName: crdguard-webhooks
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: crdguard-secret
  labels:
    app.kubernetes.io/instance: crdguard
    app.kubernetes.io/name: crdguard
    app.kubernetes.io/version: v0.2.0
spec:
  policyName: crdguard-secret
  validationActions: [Deny]
