apiVersion: example.com/v1
kind: Broker
metadata:
  name: mail
spec:
  queues:
    outgoing: {}
    incoming:
      workers: 4
