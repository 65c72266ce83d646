name: Gate
crdName: gates.example.com
version: v1
featureGates: [Ignored]
tests:
  onCreate:
    - name: unknown fields are pruned, and labels kept
      initial: "{metadata: {labels: {a: b}, namespace: other}, spec: {unknown: 1}}"
      expected: "{metadata: {labels: {a: b}, name: any}, spec: {mode: Shut}}"
    - name: without a subresource the status is created
      initial: "{metadata: null, status: {load: 1}}"
      expected: "status: {load: 1}"
    - name: a rule sees the name
      initial: "metadata: {name: reserved}"
      expectedError: 'Gate.example.com "reserved" is invalid: '
    - name: the storage version prunes and defaults
      initial: "{apiVersion: example.com/v2, spec: {colour: red}}"
      expected: "{apiVersion: example.com/v2, spec: {mode: Shut}}"
  onUpdate:
    - name: without a subresource the update refuses the status
      initial: "status: {load: 1}"
      updated: "status: {load: -1}"
      expectedError: status.load in body should be greater than or equal to 0
    - name: items are paired by their key
      initial: "spec: {ports: [{name: a, port: 1}, {name: b, port: 2}]}"
      updated: "spec: {ports: [{name: b, port: 2}, {name: a, port: 3}]}"
      expectedError: a port cannot move
    - name: an unchanged value is ratcheted
      initialCRDPatches: &longLabels [{op: replace, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/label/maxLength, value: 9}]
      initial: "spec: {label: lengthy}"
      updated: "spec: {label: lengthy, mode: Open}"
      expected: "spec: {label: lengthy, mode: Open}"
    - name: a changed value is not
      initialCRDPatches: *longLabels
      initial: "spec: {label: lengthy}"
      updated: "spec: {label: longer}"
      expectedError: "spec.label: Too long"
    - name: the update may use another version
      initial: "spec: {label: a}"
      updated: "{apiVersion: example.com/v2, spec: {mode: Ajar}}"
      expected: "{apiVersion: example.com/v2, spec: {mode: Ajar}}"
