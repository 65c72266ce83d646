name: Queue
crdName: queues.example.com
tests:
  onCreate:
    - name: gets its defaults
      initial: |
        spec: {storage: Disk}
      expected: |
        spec: {storage: Disk, minWorkers: 1, maxWorkers: 4}
    - name: needs room for its workers
      initial: |
        spec: {storage: Disk, minWorkers: 5}
      expectedError: minWorkers must not exceed maxWorkers
  onUpdate:
    - name: keeps workers that an earlier release allowed
      initialCRDPatches:
        - op: remove
          path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/maxWorkers/maximum
      initial: |
        spec: {storage: Disk, maxWorkers: 100}
      updated: |
        spec: {storage: Disk, maxWorkers: 100, minWorkers: 2}
