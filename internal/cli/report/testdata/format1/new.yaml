apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wg]}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            properties:
              bounded: {type: integer, minimum: 1, maximum: 32}
              closed: {type: object, properties: {known: {type: string}}}
              defaulted: {type: string, default: west}
              formatted: {type: string, format: ipv4}
              listed: {type: string, enum: [Safe, Slow]}
              matched: {type: string, pattern: '^[a-c]+$'}
              nested: {type: object, required: [name], not: {required: [size]}, properties: {name: {type: string}, size: {type: integer}}}
              notNull: {type: string}
              ports: {type: array, x-kubernetes-list-type: set, items: {type: integer, maximum: 65535}}
              retyped: {type: integer}
              ruled: {type: string, maxLength: 200, x-kubernetes-validations: [{rule: "self != 'xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx'"}]}
              sized: {type: string, maxLength: 8}
