apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gates.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Gate, plural: gates}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations: [{rule: "self.metadata.name != 'reserved'", message: the name is reserved}]
          properties:
            spec:
              type: object
              properties:
                mode: {type: string, enum: [Open, Shut], default: Shut}
                label: {type: string, maxLength: 4}
                ports:
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, maxLength: 8}
                      port: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf, message: a port cannot move}]}
            status:
              type: object
              properties:
                load: {type: integer, minimum: 0}
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                mode: {type: string}
                colour: {type: string}
