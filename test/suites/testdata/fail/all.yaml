# Every case fails, and so shows the whole message or the stored object.
name: Gate
crdName: gates.example.com
version: v1
tests:
  onCreate:
    - {name: enum, initial: "{metadata: {name: a}, spec: {mode: Ajar}}"}
    - {name: length, initial: "spec: {label: lengthy}", expectedError: something else}
    - {name: type, initial: "spec: {label: 1}"}
    - {name: duplicate, initial: "spec: {ports: [{name: a}, {name: a}]}"}
    - {name: rule at the root, initial: "metadata: {name: reserved}"}
    - {name: name, initial: "metadata: {name: Capital}"}
    - {name: accepted, initial: "spec: {}", expectedError: anything}
    - {name: stored, initial: "spec: {ports: [{name: a}]}", expected: "spec: {ports: [{name: b}, {name: c}]}"}
  onUpdate:
    - {name: initial, initial: "spec: {mode: Ajar}", updated: "spec: {}", expectedError: Ajar}
    - {name: no subresource, initial: "spec: {}", updated: "status: {load: 1}", expectedStatusError: load}
---
name: Queue
crdName: queues.example.com
tests:
  onUpdate:
    - name: the status is refused, and not the update
      initial: "{spec: {storage: Disk}, status: {delivered: 3}}"
      updated: "{spec: {storage: Disk}, status: {delivered: 2}}"
      expectedError: delivered cannot decrease
    - name: the update is refused, and not the status
      initial: "spec: {storage: Disk}"
      updated: "{spec: {storage: Memory}, status: {delivered: 2}}"
      expectedStatusError: storage is immutable
    - name: status
      initial: "{spec: {storage: Disk}, status: {delivered: 3}}"
      updated: "{spec: {storage: Disk}, status: {delivered: 2}}"
---
apiVersion: example.com/v1
kind: Queue
metadata: {name: misspelt}
spec: {storage: Disk, maxWorker: 2}
