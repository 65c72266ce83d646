name: Queue status
crdName: queues.example.com
tests:
  onCreate:
    - name: a create drops the status
      initial: "{spec: {storage: Disk}, status: {delivered: 3}}"
      expected: "spec: {storage: Disk, minWorkers: 1, maxWorkers: 4}"
  onUpdate:
    - name: an update with no status keeps the stored one
      initial: "{spec: {storage: Disk}, status: {delivered: 3}}"
      updated: "spec: {storage: Disk, maxWorkers: 8}"
      expected: "{spec: {storage: Disk, minWorkers: 1, maxWorkers: 8}, status: {delivered: 3}}"
    - name: the status is written after the update
      initial: "{spec: {storage: Disk}, status: {delivered: 3}}"
      updated: "{spec: {storage: Disk}, status: {delivered: 2}}"
      expectedStatusError: delivered cannot decrease
