# Kubernetes accepts this CRD, and then refuses every queue that relies on the default.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: brokers.example.com
spec:
  group: example.com
  scope: Namespaced
  names:
    kind: Broker
    plural: brokers
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              queues:
                type: object
                additionalProperties:
                  type: object
                  properties:
                    workers:
                      type: integer
                      minimum: 1
                      default: 0
