apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd, wg]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            properties:
              bounded: {type: integer, minimum: 1, maximum: 100}
              closed: {type: object, x-kubernetes-preserve-unknown-fields: true}
              defaulted: {type: string, default: east}
              formatted: {type: string}
              gone: {type: string}
              listed: {type: string, enum: [Fast, Safe, Slow]}
              matched: {type: string, pattern: '^[a-z]+$'}
              nested: {type: object, properties: {name: {type: string}, size: {type: integer}}}
              notNull: {type: string, nullable: true}
              ports: {type: array, items: {type: integer, maximum: 65535}}
              retyped: {type: string}
              ruled: {type: string, maxLength: 200}
              sized: {type: string, maxLength: 63}
