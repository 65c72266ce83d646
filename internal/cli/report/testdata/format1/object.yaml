apiVersion: example.com/v1
kind: Widget
metadata: {name: sample, namespace: default}
spec:
  bounded: 64
  gone: data
  listed: Fast
  matched: xyz
  nested: {size: 1}
  ports: [80, 80]
