---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: queues.example.com
spec:
  group: example.com
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    singular: queue
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            properties:
              maxWorkers:
                default: 4
                format: int32
                maximum: 64
                type: integer
              minWorkers:
                default: 1
                format: int32
                type: integer
              storage:
                enum:
                - Memory
                - Disk
                type: string
                x-kubernetes-validations:
                - message: storage is immutable
                  rule: self == oldSelf
            required:
            - storage
            type: object
            x-kubernetes-validations:
            - message: minWorkers must not exceed maxWorkers
              rule: self.minWorkers <= self.maxWorkers
          status:
            properties:
              delivered:
                format: int64
                type: integer
                x-kubernetes-validations:
                - message: delivered cannot decrease
                  rule: self >= oldSelf
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
